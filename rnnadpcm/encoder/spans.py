"""Codes a span of audio as blocks, in the mode that the settings ask for.

A span is one block or, where a size or an SNR must be met, about 30 seconds. Spans are coded independently, so the
bytes do not depend on how many are coded at once.
"""

import functools
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from rnnadpcm.encoder.bands.channel import BandedEncoder
from rnnadpcm.encoder.bands.split import has_envelope, sizes_for
from rnnadpcm.encoder.block import BlockPlan, CodedBlock
from rnnadpcm.encoder.glitches import remove_glitches
from rnnadpcm.encoder.rate import coarseness_for
from rnnadpcm.encoder.targets import meet_bit_rate, meet_snr
from rnnadpcm.encoder.waveform.channel import ChannelEncoder
from rnnadpcm.encoder.waveform.channel_writer import CodedChannel
from rnnadpcm.encoder.waveform.level import LevelTracker, SteadyTracker, TalkerTracker
from rnnadpcm.errors import SettingsError
from rnnadpcm.format.block import BLOCK_FRAMES
from rnnadpcm.format.glitches import NO_GLITCHES, Glitches
from rnnadpcm.format.model import Model
from rnnadpcm.measures import Moments, energy
from rnnadpcm.runtime.arrays import F8, Doubles, Floats
from rnnadpcm.settings import Exact, Layout, Samples, Settings

TARGET_SECONDS = 30
MAX_SPAN_SAMPLES = 1 << 22
MAX_BLOCK_STRETCH = 4


def _waveform_first(
    code: Callable[[type[ChannelEncoder]], list[CodedBlock]], blocks: list[Samples]
) -> list[CodedBlock]:
    """With the envelope, unless that takes all the bytes, as it may at a very low rate or in a very short clip."""
    try:
        coded = code(BandedEncoder)
    except SettingsError:
        return code(ChannelEncoder)
    noise = sum(energy(np.subtract(own, each.decoded, dtype=F8)) for own, each in zip(blocks, coded, strict=True))
    if noise > sum(Moments.of(own).energy for own in blocks):
        with suppress(SettingsError):
            return code(ChannelEncoder)
    return coded


class SpanCoder:
    def __init__(self, layout: Layout, settings: Settings, model: Model, block_frames: int | None = None) -> None:
        if settings.mode == "max_error" and layout.depth == "float":
            raise SettingsError("max-error counts integer steps, and these samples are floats")
        self._layout, self._settings, self._model = layout, settings, model
        full, low = sizes_for(layout, settings)
        # The predictor starts afresh in each block, so a block should hold as many coded samples with a split.
        usual_frames = BLOCK_FRAMES * min(round(full / low), MAX_BLOCK_STRETCH)
        self.block_frames = min(block_frames or usual_frames, MAX_SPAN_SAMPLES // layout.channels)
        frames = min(TARGET_SECONDS * layout.rate, MAX_SPAN_SAMPLES // layout.channels)
        blocks = max(round(frames / self.block_frames), 1) if settings.mode in ("bitrate", "snr") else 1
        self.span_frames = blocks * self.block_frames
        tracker = TalkerTracker if has_envelope(settings) else SteadyTracker if settings.tune == "snr" else LevelTracker
        self._trackers = [tracker(layout.rate, settings.tune) for _ in range(layout.channels)]

    def prepare(
        self, samples: Samples, overhead_bytes: int, following: Samples | None = None, source: Exact | None = None
    ) -> Callable[[], list[CodedBlock]]:
        """Take the next span, and return the work of coding it, which any thread may do.

        `overhead_bytes` is what the container adds to it, which counts towards a bit rate. `following` is the
        audio that comes next, as far as `level.look_ahead_frames`. An SNR is met against `source`, if the samples
        were rounded from one.
        """
        cuts = range(self.block_frames, len(samples), self.block_frames)
        blocks, sources = np.split(samples, cuts), np.split(samples if source is None else source, cuts)
        glitches = [[NO_GLITCHES] * self._layout.channels] * len(blocks)
        if self._layout.depth in ("32", "float") and self._settings.mode != "lossless":
            tamed, glitches = map(list, zip(*map(remove_glitches, blocks), strict=True))
            sources = [np.where(a == b, own, a) for a, b, own in zip(tamed, blocks, sources, strict=True)]
            blocks, following = tamed, None if following is None else remove_glitches(following)[0]
        nexts = [*blocks[1:], samples[:0] if following is None else following]
        levels = [self._levels(block, after) for block, after in zip(blocks, nexts, strict=False)]
        return functools.partial(self._code, blocks, sources, glitches, levels, overhead_bytes)

    def _levels(self, block: Samples, following: Samples) -> list[Doubles]:
        if self._settings.mode in ("lossless", "max_error"):
            return [np.zeros(0)] * len(self._trackers)
        return [tracker.follow(block[:, i], following[:, i]) for i, tracker in enumerate(self._trackers)]

    def _code(
        self,
        blocks: list[Samples],
        sources: list[Exact],
        glitches: list[list[Glitches]],
        levels: list[list[Doubles]],
        overhead_bytes: int,
    ) -> list[CodedBlock]:
        settings = self._settings
        if settings.tune == "snr" and settings.mode in ("bitrate", "snr") and blocks:
            # One step throughout gives a span its highest SNR.
            levels = [[np.concatenate(each).mean(keepdims=True) for each in zip(*levels, strict=True)]] * len(blocks)

        def code(kind: type[ChannelEncoder]) -> list[CodedBlock]:
            plans = [self._plan(kind, *each) for each in zip(blocks, glitches, levels, strict=True)]
            encoders = {(at, channel): each for at, plan in enumerate(plans) for channel, each in plan.encoders.items()}
            coded = self._code_channels(encoders, sources, overhead_bytes + sum(plan.overhead_bytes for plan in plans))
            return [plan.assemble({own: coded[at, own] for own in plan.encoders}) for at, plan in enumerate(plans)]

        if not has_envelope(settings):
            return code(ChannelEncoder)
        return _waveform_first(code, blocks) if settings.mode == "bitrate" else code(BandedEncoder)

    def _plan(
        self, kind: type[ChannelEncoder], block: Samples, glitches: list[Glitches], levels: list[Doubles]
    ) -> BlockPlan:
        def encoder_for(channel: int, samples: Floats) -> ChannelEncoder:
            return kind(samples, levels[channel], self._layout, self._settings, self._model)

        return BlockPlan(block, glitches, self._layout.depth, self._settings.mode, encoder_for)

    def _code_channels(
        self, encoders: dict[tuple[int, int], ChannelEncoder], sources: list[Exact], overhead_bytes: int
    ) -> dict[tuple[int, int], CodedChannel]:
        settings, rate = self._settings, self._layout.rate
        if settings.mode == "bitrate":
            met = meet_bit_rate(list(encoders.values()), settings, rate, sum(map(len, sources)), overhead_bytes)
            return dict(zip(encoders, met, strict=True))
        if settings.mode == "snr":
            coded: dict[tuple[int, int], CodedChannel] = {}
            for channel in range(self._layout.channels):
                if own := {key: encoder for key, encoder in encoders.items() if key[1] == channel}:
                    wanted = [sources[number][:, channel] for number, _ in own]
                    coded.update(zip(own, meet_snr(list(own.values()), wanted, settings, rate), strict=True))
            return coded
        return {key: self._code_alone(encoder) for key, encoder in encoders.items()}

    def _code_alone(self, encoder: ChannelEncoder) -> CodedChannel:
        settings = self._settings
        if settings.mode == "quality":
            return encoder.lossy(coarseness_for(settings.value, settings.tune, self._layout.rate), settings.effort)
        if settings.mode == "bits":
            return encoder.fixed_rate(int(settings.value))
        return encoder.lossless if settings.mode == "lossless" else encoder.bounded(int(settings.value))
