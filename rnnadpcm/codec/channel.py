"""The bytes of one predicted channel of one block: its kind, its samples' checksum, and the range-coded rest."""

import zlib
from typing import NamedTuple

import numpy as np

from rnnadpcm.codec import smoother
from rnnadpcm.codec.engine import Floats, Path, RangeReader, RangeWriter
from rnnadpcm.codec.grids import GRIDS, KINDS, Grid, Kind, LossyGrid, check, fold_signs, run_in, unfold_signs
from rnnadpcm.codec.scaling import NATIVE_SHIFT, SHIFTS, Scaling
from rnnadpcm.errors import StreamError
from rnnadpcm.model import Model
from rnnadpcm.records import MEAN, VALUE
from rnnadpcm.settings import Depth


class CodedChannel(NamedTuple):
    data: bytes
    decoded: Floats


def _checksum(samples: Floats) -> bytes:
    return zlib.crc32(samples.astype("<f4", copy=False).data).to_bytes(4, "little")


def write_channel(
    scaling: Scaling, grid: Grid, path: Path, wanted: Floats, choice: int, frames: int, depth: Depth
) -> CodedChannel:
    """Write the search's path, with as much of smoother `choice` as brings it nearest to the `wanted` values."""
    writer, quantizer, values = RangeWriter(), grid.quantizer(), path.trace[VALUE, run_in(grid) :][: len(wanted)]
    writer.numbers(fold_signs([scaling.shift - NATIVE_SHIFT, scaling.offset, len(scaling.silences) // 2]))
    writer.numbers(np.diff(scaling.silences, prepend=0) + 1)
    for numbers in grid.lists():
        writer.numbers(numbers)
    if isinstance(grid, LossyGrid):
        errors = smoother.estimate(path.trace, quantizer, len(values), choice)
        strength = smoother.fit_strength(errors, wanted - values)
        values = smoother.apply(values, errors, strength)
        writer.numbers([choice + 1, strength + 1])
    writer.indices(quantizer, path)
    decoded = scaling.restore(values, frames, depth)
    return CodedChannel(bytes([KINDS[type(grid)]]) + _checksum(decoded) + writer.finish(), decoded)


def read_channel(data: bytes, frames: int, depth: Depth, model: Model, predictions: bool = False) -> Floats:
    """The decoded samples or, with `predictions`, what was predicted of each."""
    reader = RangeReader(data[5:])
    shift, offset, runs = unfold_signs(reader.numbers(3)).tolist()
    check(shift + NATIVE_SHIFT in SHIFTS and abs(offset) <= 32768 and 0 <= runs <= frames, "scaling")
    silences = np.cumsum(reader.numbers(2 * runs) - 1)
    count = frames - int(silences[1::2].sum() - silences[::2].sum())
    check(silences.max(initial=0) <= frames and count > 0, "silence")

    grid = GRIDS[Kind(data[0])].read(reader.numbers, count)
    choice, strength = (reader.numbers(2) - 1).tolist() if isinstance(grid, LossyGrid) else (0, 0)
    check(choice < len(smoother.FRAME_SIZES) and strength <= smoother.MAX_STRENGTH, "smoother")
    quantizer = grid.quantizer()
    trace = reader.replay(model, quantizer, run_in(grid) + count)[:, run_in(grid) :]
    values = trace[VALUE, :count]
    if strength:
        values = smoother.apply(values, smoother.estimate(trace, quantizer, count, choice), strength)
    scaling = Scaling(shift + NATIVE_SHIFT, offset, silences)
    decoded = scaling.restore(values, frames, depth)
    if _checksum(decoded) != data[1:5]:
        raise StreamError("a block's bytes are whole, but this machine decodes other samples than the encoder did")
    return scaling.restore(trace[MEAN, :count], frames, depth) if predictions else decoded
