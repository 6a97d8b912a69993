"""Decoding one block of packets, from pieces of any size."""

import zlib
from collections.abc import Callable, Generator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.errors import DamagedError
from rnnadpcm.format.container import Header
from rnnadpcm.format.grids import RUNGS, LossyGrid, check, run_in
from rnnadpcm.format.kernels.memory import VALUE
from rnnadpcm.format.model import Model
from rnnadpcm.format.packets.framing import PacketReader
from rnnadpcm.format.packets.segments import CHANNEL_TALLIES, MAX_SEGMENTS, ORDINARY_PACKET, RUNG_TALLIES, Action, Setup
from rnnadpcm.format.range_reader import new_tallies
from rnnadpcm.format.replay import Replay
from rnnadpcm.runtime.arrays import F4, Floats, Undo
from rnnadpcm.settings import Layout, Samples

_T = TypeVar("_T")
_Waiting = Generator[None, None, _T]
"""A step that yields while it lacks bytes."""


class BlockDecoder:
    def __init__(self, header: Header, model: Model) -> None:
        self.frames, self.ended = 0, False
        self._layout, self._model = header.layout, model
        self._packet_frames, self._block_frames = header.packet_frames, header.block_frames
        self._reader = PacketReader()
        self._packets: list[Samples] = []
        self._steps = self._run()

    def add(self, data: bytes) -> None:
        """Decode every packet that these bytes complete. If one is damaged, those before it can still be taken."""
        self._reader.add(data)
        next(self._steps, None)

    def take(self) -> list[Samples]:
        packets, self._packets = self._packets, []
        return packets

    @property
    def unread(self) -> bytes:
        """What follows the last packet, once the block has ended."""
        return self._reader.unread

    def _run(self) -> _Waiting[None]:
        reader, tallies, crc = self._reader, new_tallies(1), 0
        segments = yield from _patiently(reader, lambda: int(reader.numbers(1)[0]))
        check(self._packet_frames % segments == 0, "segment size")
        size = self._packet_frames // segments
        check(self._block_frames <= MAX_SEGMENTS * size, "segment size")
        channels = [_Channel(self._layout, self._model, size) for _ in range(self._layout.channels)]
        while not self.ended:
            opening = yield from _patiently(reader, lambda: reader.number(tallies), tallies)
            frames = self._packet_frames if opening == ORDINARY_PACKET else opening - ORDINARY_PACKET - 1
            check(opening == ORDINARY_PACKET or frames < self._packet_frames, "last packet's length")
            packet = np.zeros((frames, len(channels)), F4)
            for start in range(0, frames, size):
                for number, channel in enumerate(channels):
                    left = self._block_frames - self.frames - start
                    yield from channel.read(reader, packet[start : start + size], number, left)
            crc = zlib.crc32(packet.astype("<f4", copy=False).tobytes(), crc)
            reader.end_packet(crc)
            self._packets.append(packet)
            self.frames += frames
            self.ended = opening != ORDINARY_PACKET or self.frames == self._block_frames


def decode_packets(payload: bytes, frames: int, header: Header, model: Model) -> Samples:
    """A whole block."""
    decoder = BlockDecoder(header, model)
    decoder.add(payload)
    check(decoder.ended and decoder.frames == frames and not decoder.unread, "length")
    return np.concatenate(decoder.take())


def _patiently(reader: PacketReader, read: Callable[[], _T], *memory: NDArray[Any]) -> _Waiting[_T]:
    """Read something. Whenever the bytes have not decided it, undo what it did to `memory`, and wait for more."""
    while True:
        if reader.has_bytes:
            undo = Undo(reader.coder, *memory)
            try:
                result = read()
            except DamagedError:
                if reader.decided:
                    raise
            else:
                if reader.decided:
                    return result
            undo()
        yield


class _Channel:
    _setup: Setup
    _steps: Floats

    def __init__(self, layout: Layout, model: Model, segment_size: int) -> None:
        self._depth, self._model, self._segment_size = layout.depth, model, segment_size
        self._tallies = new_tallies(CHANNEL_TALLIES)
        self._action, self._rung = int(Action.GO_ON), -RUNGS[0]
        self._replay: Replay | None = None

    def read(self, reader: PacketReader, segment: Samples, number: int, frames_left: int) -> _Waiting[None]:
        """Decode this channel's column of a segment."""
        tallies = self._tallies[self._action]
        self._action = action = yield from _patiently(reader, lambda: reader.number(tallies), tallies)
        check(action <= len(Action) and (number or action != Action.COPY), "action")
        if action == Action.COPY:
            segment[:, number] = segment[:, number - 1]
        elif action != Action.SILENCE:
            if action == Action.START:
                self._setup = yield from _patiently(reader, lambda: Setup.read(reader.numbers))
                count = run_in(self._setup.grid) + frames_left
                quantizer, self._steps = self._setup.quantizer(count, self._segment_size)
                self._replay = Replay(self._model, quantizer, count)
            check(self._replay, "action")
            values = yield from self._read_values(reader, len(segment))
            segment[:, number] = self._setup.scaling.restore(values, len(segment), self._depth)

    def _read_values(self, reader: PacketReader, frames: int) -> _Waiting[Floats]:
        replay, grid = self._replay, self._setup.grid
        assert replay
        start = replay.position
        stop = max(start, run_in(grid)) + frames
        if isinstance(grid, LossyGrid):
            tallies = self._tallies[RUNG_TALLIES]
            change = yield from _patiently(reader, lambda: reader.number(tallies), tallies)
            self._rung += change // 2 if change % 2 else -change // 2
            check(0 <= self._rung < len(RUNGS), "step")
            replay.quantizer.steps[start // self._segment_size] = self._steps[self._rung]

        def advance() -> Floats:
            replay.position = start
            return replay.advance(reader, stop)

        trace = yield from _patiently(reader, advance, *replay.memory)
        return trace[VALUE, stop - frames : stop]
