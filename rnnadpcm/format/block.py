"""A block's payload: its channels one after another, each but the last preceded by its size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rnnadpcm.errors import UnsupportedError
from rnnadpcm.format.banded import read_banded
from rnnadpcm.format.channel import read_channel
from rnnadpcm.format.glitches import NO_GLITCHES, restore_glitches, split_glitches
from rnnadpcm.format.grids import GRIDS, LONGEST_BLOCK, Kind, check
from rnnadpcm.format.model import Model
from rnnadpcm.settings import Depth, Layout, Samples

BLOCK_FRAMES = 65536
SIZE_BYTES = 3


class BlockFormat(NamedTuple):
    """All that a block's decoder needs from the stream's header."""

    version: int
    layout: Layout
    model: Model


def _is_subnormal(value: np.float32) -> bool:
    """Judged by its bits, since a process that flushes such numbers takes them for zero. So no stream holds one."""
    return 0 < int(value.view(np.uint32)) & 0x7FFFFFFF < 1 << 23


def join_channels(channels: Sequence[bytes]) -> bytes:
    return b"".join(len(data).to_bytes(SIZE_BYTES, "little") + data for data in channels[:-1]) + channels[-1]


def _split_channels(payload: bytes, count: int) -> list[bytes]:
    channels, end = [], 0
    for _ in range(count - 1):
        start = end + SIZE_BYTES
        end = start + int.from_bytes(payload[end:start], "little")
        channels.append(payload[start:end])
    channels.append(payload[end:])
    check(all(channels), "size")
    return channels


def _constant(data: bytes, depth: Depth) -> np.float32:
    check(len(data) <= 4, "constant")
    value: np.float32 = np.frombuffer(data.rjust(4, b"\0"), "<f4")[0]
    _check_sample(value, depth, "constant")
    return value


def _check_sample(value: np.float32, depth: Depth, what: str) -> None:
    check(np.isfinite(value) and not _is_subnormal(value), what)
    check(depth == "float" or (-1 <= value < 1 and float(value) * 2 ** (int(depth) - 1) % 1 == 0), what)


def decode_block(
    payload: bytes,
    frames: int,
    form: BlockFormat,
    channels: Sequence[int] | None = None,
    stop: int | None = None,
    predictions: bool = False,
) -> Samples:
    """Decode a block, or only some channels as far as frame `stop`. `predictions` stand in for the samples."""
    version, layout, model = form
    stop = frames if stop is None else min(stop, frames)
    check(0 < frames <= (LONGEST_BLOCK if version > 1 else BLOCK_FRAMES), "length")
    parts = _split_channels(payload, layout.channels)
    glitches = [NO_GLITCHES] * len(parts)
    if version > 1:
        glitches, parts = map(list, zip(*(split_glitches(data, frames) for data in parts), strict=True))
    wanted = range(layout.channels) if channels is None else channels
    samples = np.empty((stop, len(wanted)), np.float32)
    columns: dict[int, int] = {}
    for column, channel in enumerate(wanted):
        data = parts[channel]
        check(version > 1 or data[0] <= Kind.FIXED_RATE, "kind")
        if data[0] == Kind.COPY:
            check(len(data) == 2 and data[1] < channel and parts[data[1]][0] != Kind.COPY, "copied channel")
            channel, data = data[1], parts[data[1]]
        if columns.setdefault(channel, column) != column:
            samples[:, column] = samples[:, columns[channel]]
        elif data[0] == Kind.CONSTANT:
            samples[:, column] = _constant(data[1:], layout.depth)
        elif data[0] in GRIDS:
            samples[:, column] = read_channel(data, frames, stop, layout.depth, model, predictions)
        elif data[0] == Kind.BANDED:
            samples[:, column] = read_banded(data, frames, stop, layout.depth, model, predictions)
        else:
            raise UnsupportedError(f"a block is of kind {data[0]}, which needs a newer rnnadpcm")
    for column, channel in enumerate(wanted):
        for value in glitches[channel]["value"]:
            _check_sample(value, layout.depth, "glitch")
        restore_glitches(samples[:, column], glitches[channel])
    return samples
