"""Codes a span of audio as blocks, in the mode that the settings ask for.

A span is one block or, where a size or an SNR must be met, about 30 seconds. Spans are coded independently, so the
bytes do not depend on how many are coded at once.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rnnadpcm.codec.block import BLOCK_FRAMES, SIZE_BYTES, join_channels, shortcut
from rnnadpcm.codec.channel import CodedChannel
from rnnadpcm.codec.channel_encoder import ChannelEncoder
from rnnadpcm.codec.engine import Doubles
from rnnadpcm.codec.grids import Kind
from rnnadpcm.codec.level import LevelTracker
from rnnadpcm.codec.rate import Goal, coarseness_for, home_in
from rnnadpcm.errors import SettingsError
from rnnadpcm.model import Model
from rnnadpcm.settings import DEFAULT_QUALITY, Layout, Samples, Settings

TARGET_SECONDS = 30
MAX_SPAN_SAMPLES = 1 << 22
RATE_TOLERANCE = 0.018
SNR_TOLERANCE_DB = 0.28
SEARCH_SAVES_OCTAVES = {"bitrate": (0, 0.1, 0.15, 0.17, 0.19), "snr": (0, 0, 0, 0, 0)}
"""How much finer the steps can be at each effort than at effort 1, for the same measure."""


class CodedBlock(NamedTuple):
    payload: bytes
    decoded: Samples


class SpanCoder:
    block_frames = BLOCK_FRAMES

    def __init__(self, layout: Layout, settings: Settings, model: Model) -> None:
        if settings.mode == "max_error" and layout.depth == "float":
            raise SettingsError("max-error counts integer steps, and these samples are floats")
        self._layout, self._settings, self._model = layout, settings, model
        frames = min(TARGET_SECONDS * layout.rate, MAX_SPAN_SAMPLES // layout.channels)
        blocks = max(round(frames / BLOCK_FRAMES), 1) if settings.mode in ("bitrate", "snr") else 1
        self.span_frames = blocks * BLOCK_FRAMES
        self._trackers = [LevelTracker(layout.rate, settings.tune) for _ in range(layout.channels)]

    def prepare(
        self, samples: Samples, overhead_bytes: int, following: Samples | None = None
    ) -> Callable[[], list[CodedBlock]]:
        """Take the next span, and return the work of coding it, which any thread may do.

        `overhead_bytes` is what the container adds to it, which counts towards a bit rate. `following` is the
        audio that comes next, as far as `level.look_ahead_frames`.
        """
        blocks = [samples[start : start + BLOCK_FRAMES] for start in range(0, len(samples), BLOCK_FRAMES)]
        nexts = [*blocks[1:], samples[:0] if following is None else following]
        levels = [self._levels(block, after) for block, after in zip(blocks, nexts, strict=False)]
        return functools.partial(self._code, blocks, levels, overhead_bytes)

    def _levels(self, block: Samples, following: Samples) -> list[Doubles]:
        if self._settings.mode in ("lossless", "max_error"):
            return [np.zeros(0)] * len(self._trackers)
        return [tracker.follow(block[:, i], following[:, i]) for i, tracker in enumerate(self._trackers)]

    def _code(self, blocks: list[Samples], levels: list[list[Doubles]], overhead_bytes: int) -> list[CodedBlock]:
        settings, channels = self._settings, range(self._layout.channels)
        if settings.tune == "snr" and settings.mode in ("bitrate", "snr") and blocks:
            # One step throughout gives a span its highest SNR.
            levels = [[np.concatenate(each).mean(keepdims=True) for each in zip(*levels, strict=True)]] * len(blocks)
        shortcuts: dict[tuple[int, int], bytes] = {}
        encoders: dict[tuple[int, int], ChannelEncoder] = {}
        for number, block in enumerate(blocks):
            columns = np.ascontiguousarray(block.T)
            seen: dict[bytes, int] = {}
            for channel in channels:
                if data := shortcut(columns, channel, seen):
                    shortcuts[number, channel] = data
                else:
                    encoders[number, channel] = ChannelEncoder(
                        columns[channel], levels[number][channel], self._layout, settings, self._model
                    )
        overhead_bytes += sum(map(len, shortcuts.values())) + SIZE_BYTES * len(blocks) * (len(channels) - 1)
        coded = self._code_channels(encoders, sum(map(len, blocks)), overhead_bytes)
        return [_assemble(number, block, shortcuts, coded) for number, block in enumerate(blocks)]

    def _code_channels(
        self, encoders: dict[tuple[int, int], ChannelEncoder], frames: int, overhead_bytes: int
    ) -> dict[tuple[int, int], CodedChannel]:
        settings = self._settings
        if settings.mode == "bitrate":
            return dict(zip(encoders, self._meet_rate(list(encoders.values()), frames, overhead_bytes), strict=True))
        if settings.mode == "snr":
            coded: dict[tuple[int, int], CodedChannel] = {}
            for channel in range(self._layout.channels):
                if own := {key: encoder for key, encoder in encoders.items() if key[1] == channel}:
                    coded.update(zip(own, self._meet_snr(list(own.values())), strict=True))
            return coded
        return {key: self._code_alone(encoder) for key, encoder in encoders.items()}

    def _code_alone(self, encoder: ChannelEncoder) -> CodedChannel:
        settings = self._settings
        if settings.mode == "quality":
            return encoder.lossy(coarseness_for(settings.value, settings.tune, self._layout.rate), settings.effort)
        if settings.mode == "bits":
            return encoder.fixed_rate(int(settings.value))
        return encoder.lossless if settings.mode == "lossless" else encoder.bounded(int(settings.value))

    def _meet_rate(self, encoders: Sequence[ChannelEncoder], frames: int, overhead_bytes: int) -> list[CodedChannel]:
        bytes_per_kbps = 125 * frames / self._layout.rate
        budget = math.floor(self._settings.value * bytes_per_kbps)
        count = sum(len(encoder.values) for encoder in encoders)

        def spare_bytes(coded: list[CodedChannel]) -> float:
            return budget - overhead_bytes - sum(len(channel.data) for channel in coded)

        bits = 8 * budget / max(count, 1)
        goal = Goal(0, RATE_TOLERANCE * budget, count / 8 * min(1, 0.1 + 0.45 * bits), must_be_high=True)
        coded = (
            self._meet(encoders, spare_bytes, goal, octaves_finer=3 * math.log2((bits + 1.5) / 3) * 1.1)
            if count
            else []
        )
        if spare_bytes(coded) < 0:
            least = math.ceil(100 * (budget - spare_bytes(coded)) / bytes_per_kbps) / 100
            raise SettingsError(f"{self._settings.value:g} kbit/s cannot be met: the least is {least:g} for this audio")
        return coded

    def _meet_snr(self, encoders: Sequence[ChannelEncoder]) -> list[CodedChannel]:
        target = self._settings.value
        signal = sum(_energy(encoder.samples) for encoder in encoders)

        def shortfall_db(coded: list[CodedChannel]) -> float:
            pairs = zip(encoders, coded, strict=True)
            noise = sum(_energy(encoder.samples.astype(np.float64) - channel.decoded) for encoder, channel in pairs)
            return target + 10 * math.log10(max(noise / signal, 1e-14))

        goal = Goal(-SNR_TOLERANCE_DB, -1e-3, 6, must_be_high=False)
        coded = self._meet(encoders, shortfall_db, goal, octaves_finer=(target - 28) / 6)
        if shortfall_db(coded) > 0:
            most = math.floor(target - shortfall_db(coded))
            raise SettingsError(f"an SNR of {target:g} dB cannot be met: the most is {most} for this audio")
        return coded

    def _meet(
        self,
        encoders: Sequence[ChannelEncoder],
        measure: Callable[[list[CodedChannel]], float],
        goal: Goal,
        octaves_finer: float,
    ) -> list[CodedChannel]:
        """Get close with the quickest search, starting this much finer than the default quality; then search fully."""
        settings = self._settings

        def attempt(effort: int, coarseness: float) -> tuple[float, list[CodedChannel]]:
            coded = [encoder.lossy(coarseness, effort) for encoder in encoders]
            return measure(coded), coded

        coarseness = coarseness_for(DEFAULT_QUALITY, settings.tune, self._layout.rate) - octaves_finer
        if settings.effort > 1:
            rough = goal._replace(low=goal.low - goal.slope / 4, high=goal.high + goal.slope / 4)
            found, _ = home_in(functools.partial(attempt, 1), rough, coarseness)
            coarseness = found.coarseness - SEARCH_SAVES_OCTAVES[settings.mode][settings.effort - 1]
        return home_in(functools.partial(attempt, settings.effort), goal, coarseness)[1]


def _energy(samples: Samples | Doubles) -> float:
    return float(np.square(samples, dtype=np.float64).sum())


def _assemble(
    number: int, block: Samples, shortcuts: dict[tuple[int, int], bytes], coded: dict[tuple[int, int], CodedChannel]
) -> CodedBlock:
    decoded, parts = block + 0, []
    for channel in range(block.shape[1]):
        data = shortcuts.get((number, channel))
        if data is None:
            data, decoded[:, channel] = coded[number, channel]
        elif data[0] == Kind.COPY:
            decoded[:, channel] = decoded[:, data[1]]
        parts.append(data)
    return CodedBlock(join_channels(parts), decoded)
