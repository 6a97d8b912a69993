"""From a packet's samples to its bytes, in the mode that the settings ask for."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.glitches import remove_glitches
from rnnadpcm.encoder.packets.channel import LiveChannel
from rnnadpcm.encoder.packets.pacing import Pacer
from rnnadpcm.encoder.packets.planning import Planner, live_coarseness
from rnnadpcm.encoder.packets.sizes import packet_sizes
from rnnadpcm.encoder.packets.writer import PacketWriter
from rnnadpcm.encoder.waveform.noise_plan import NoisePlan
from rnnadpcm.errors import SettingsError
from rnnadpcm.format.model import Model
from rnnadpcm.format.packets.segments import ORDINARY_PACKET, Action
from rnnadpcm.format.range_reader import new_tallies
from rnnadpcm.settings import DEFAULT_QUALITY, Layout, Samples, Settings

ENDING_BITS = 10
"""The most that a packet takes beyond its segments: under nine bits to end, and one to open."""
SILENCE_BITS = 18
"""The most that it takes to say that a channel is silent."""
LEAST_MARGIN = 1.5
"""A bit rate must be this many times what muting everything could take."""
BLOCK_BYTES = 28
"""The most that a block takes beyond its packets: its head and tail, and the numbers that open and shorten it."""
RETREATS = (0, 0.5, 1, 2, 4, 8)
"""The octaves by which a segment is made coarser, in turn, until it fits the bit rate. After that it is muted."""


class Packet(NamedTuple):
    data: bytes
    decoded: Samples
    ends_block: bool


class PacketCoder:
    def __init__(self, layout: Layout, settings: Settings, model: Model, block_frames: int | None = None) -> None:
        self._layout, self._settings, self._model = layout, settings, model
        assert settings.latency
        self._segment_size, self.packet_frames, self.block_frames = packet_sizes(layout, settings.latency, block_frames)
        planned = settings.mode not in ("lossless", "max_error")
        self._planners = [
            Planner(layout.rate, self._segment_size, settings.tune) for _ in range(layout.channels * planned)
        ]
        quality = settings.value if settings.mode == "quality" else DEFAULT_QUALITY
        self._coarseness = live_coarseness(quality, settings.tune, layout.rate)
        self._pacer = self._make_pacer() if settings.mode == "bitrate" else None
        self._frames_left = self._crc = 0

    def _make_pacer(self) -> Pacer:
        rate, channels, kbps = self._layout.rate, self._layout.channels, self._settings.value
        segments, least_bits = -(-rate // self._segment_size), ENDING_BITS + SILENCE_BITS * channels
        fixed_bits = 8 * BLOCK_BYTES * -(-rate // self.block_frames)
        if kbps < (least := math.ceil((fixed_bits + LEAST_MARGIN * segments * least_bits) / 100) / 10):
            raise SettingsError(f"{kbps:g} kbit/s cannot be held at this latency: the least is {least:g}")
        return Pacer(1000 * kbps - fixed_bits, segments, self._segment_size * channels, least_bits, self._coarseness)

    def owe(self, size: int) -> None:
        """Count the bytes that open the stream against its first second, as far as that can bear them."""
        if self._pacer:
            self._pacer.owe(8 * size)

    def code(self, samples: Samples) -> Packet:
        """The next packet. One that is short, or empty, is the stream's last."""
        writer, frames, size = PacketWriter(), len(samples), self._segment_size
        if not self._frames_left:
            self._start_block(writer)
        short = frames < self.packet_frames
        writer.numbers([ORDINARY_PACKET + (1 + frames if short else 0)], self._tallies)
        decoded, paid, coded = np.zeros(samples.shape, np.float32), 0.0, False
        for start in range(0, frames, size):
            writer = self._code_segment(writer, samples[start : start + size], decoded[start : start + size], paid)
            self._frames_left -= size
            coded = bool(np.count_nonzero(samples[start : start + size]))
            if self._pacer and start + size < frames:
                self._pacer.spend(writer.bits - paid, coded)
                paid = writer.bits
        self._crc = zlib.crc32(decoded.astype("<f4", copy=False).tobytes(), self._crc)
        data = writer.end_packet(self._crc)
        if self._pacer:
            self._pacer.spend(8 * len(data) - paid, coded)
        if short:
            self._frames_left = 0
        return Packet(data, decoded, not self._frames_left)

    def _start_block(self, writer: PacketWriter) -> None:
        layout = self._layout
        self._channels = [
            LiveChannel(layout, self._settings, self._model, self._segment_size) for _ in range(layout.channels)
        ]
        self._frames_left, self._tallies, self._crc = self.block_frames, new_tallies(1), 0
        writer.numbers([self.packet_frames // self._segment_size])

    def _code_segment(self, writer: PacketWriter, samples: Samples, decoded: Samples, paid: float) -> PacketWriter:
        """`paid` is the writer's bits that earlier segments were charged for. Returns the writer to go on with."""
        # At the start of a stream, the level tracker has nothing to tell a glitch from.
        tamed = remove_glitches(samples)[0] if self._layout.is_float and np.abs(samples).max() > 1 else samples
        plans = [planner.plan(tamed[:, number]) for number, planner in enumerate(self._planners)]
        if not self._pacer:
            self._write_segment(writer, samples, decoded, plans, self._coarseness)
            return writer
        marks = [channel.mark() for channel in self._channels]
        for retreat in RETREATS:
            trial = writer.fork()
            self._write_segment(trial, samples, decoded, plans, self._pacer.coarseness + retreat)
            if trial.bits - paid + ENDING_BITS <= self._pacer.allowed_bits:
                return trial
            for take_back in marks:
                take_back()
        decoded[:] = 0
        for channel in self._channels:
            channel.act(writer, Action.SILENCE)
        return writer

    def _write_segment(
        self, writer: PacketWriter, samples: Samples, decoded: Samples, plans: list[NoisePlan], coarseness: float
    ) -> None:
        for number, channel in enumerate(self._channels):
            own = samples[:, number]
            if not np.count_nonzero(own):
                channel.act(writer, Action.SILENCE)
            elif number and np.array_equal(own, samples[:, number - 1]):
                channel.act(writer, Action.COPY)
                decoded[:, number] = decoded[:, number - 1]
            else:
                plan = plans[number] if plans else None
                decoded[:, number] = channel.code(writer, own, plan, coarseness, self._frames_left)
