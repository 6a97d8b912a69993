"""A block's payload: its channels one after another, each but the last preceded by its size."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rnnadpcm.errors import UnsupportedError
from rnnadpcm.format.banded import read_banded
from rnnadpcm.format.channel import read_channel
from rnnadpcm.format.container.header import MAX_BLOCK_FRAMES
from rnnadpcm.format.glitches import Glitches, restore_glitches, split_glitches
from rnnadpcm.format.grids import GRIDS, Kind, check
from rnnadpcm.format.links import Link, split_link
from rnnadpcm.format.model import Model
from rnnadpcm.format.wide import WIDE_TYPES, split_wide, top_layout, widen
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import Depth, Layout, Samples

BLOCK_FRAMES = 65536
"""The encoder's usual length. No stream depends on it."""
SIZE_BYTES = 3


class BlockFormat(NamedTuple):
    """All that a block's decoder needs from the stream's header."""

    version: int
    layout: Layout
    model: Model


class _Part(NamedTuple):
    """One channel's bytes, taken apart."""

    glitches: Glitches
    link: Link | None
    data: bytes


def is_subnormal(value: np.float32) -> bool:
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


def _parts(payload: bytes, frames: int, form: BlockFormat) -> Iterator[_Part]:
    for channel, whole in enumerate(_split_channels(payload, form.layout.channels)):
        check(form.version > 1 or whole[0] <= Kind.FIXED_RATE, "kind")
        glitches, rest = split_glitches(whole, frames)
        yield _Part(glitches, *split_link(rest, channel, form.layout.depth))


def _constant(data: bytes, depth: Depth) -> np.float32:
    check(len(data) <= 4, "constant")
    value: np.float32 = np.frombuffer(data.rjust(4, b"\0"), "<f4")[0]
    _check_sample(value, depth, "constant")
    return value


def _check_sample(value: np.float32, depth: Depth, what: str) -> None:
    check(np.isfinite(value) and not is_subnormal(value), what)
    check(depth == "float" or (-1 <= value < 1 and float(value) * 2 ** (int(depth) - 1) % 1 == 0), what)


def _with_sources(wanted: Sequence[int], parts: Sequence[_Part]) -> list[int]:
    """The wanted channels and those that they are copied from or linked to, in order."""
    channels = set(wanted)
    for channel in reversed(range(len(parts))):
        _, link, data = parts[channel]
        if channel in channels and link:
            channels.add(link.source)
        if channel in channels and data[0] == Kind.COPY:
            check(len(data) == 2 and data[1] < channel and parts[data[1]].data[0] != Kind.COPY, "copied channel")
            channels.add(data[1])
    return sorted(channels)


def _decode_own(data: bytes, frames: int, stop: int, form: BlockFormat, predictions: bool) -> Floats:
    """A channel that is no copy, before its link and its glitches."""
    if data[0] == Kind.CONSTANT:
        return np.full(stop, _constant(data[1:], form.layout.depth))
    if data[0] in GRIDS:
        return read_channel(data, frames, stop, form.layout.depth, form.model, predictions)
    if data[0] == Kind.BANDED:
        return read_banded(data, frames, stop, form.layout.depth, form.model, predictions)
    raise UnsupportedError(f"a block is of kind {data[0]}, which needs a newer rnnadpcm")


def decode_block(
    payload: bytes,
    frames: int,
    form: BlockFormat,
    channels: Sequence[int] | None = None,
    stop: int | None = None,
    predictions: bool = False,
) -> Samples:
    """Decode a block, or only some channels as far as frame `stop`. `predictions` stand in for the samples."""
    layout = form.layout
    if layout.depth in WIDE_TYPES:
        remainders, payload = split_wide(payload, layout.channels)
        tops = decode_block(payload, frames, form._replace(layout=top_layout(layout)), channels, stop)
        return widen(
            tops, remainders if channels is None else [remainders[each] for each in channels], frames, layout.depth
        )
    stop = frames if stop is None else min(stop, frames)
    check(0 < frames <= MAX_BLOCK_FRAMES[form.version], "length")
    parts = list(_parts(payload, frames, form))
    wanted = range(layout.channels) if channels is None else channels
    # A link looks ahead in its source, which may be linked in turn.
    needed = min(stop + sum(part.link.reach for part in parts if part.link), frames)

    decoded: dict[int, Floats] = {}
    for channel in _with_sources(wanted, parts):
        _, link, data = parts[channel]
        own = decoded[data[1]] if data[0] == Kind.COPY else _decode_own(data, frames, needed, form, predictions)
        decoded[channel] = link.restore(own, decoded[link.source], layout.depth) if link else own

    samples = np.empty((stop, len(wanted)), np.float32)
    for column, channel in enumerate(wanted):
        samples[:, column] = decoded[channel][:stop]
        for value in parts[channel].glitches["value"]:
            _check_sample(value, layout.depth, "glitch")
        restore_glitches(samples[:, column], parts[channel].glitches)
    return samples
