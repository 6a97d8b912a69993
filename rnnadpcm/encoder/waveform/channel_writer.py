"""Writes the bytes that `format.channel` reads."""

from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.encoder.waveform.search import Path
from rnnadpcm.format import smoother
from rnnadpcm.format.channel import checksum
from rnnadpcm.format.grids import KINDS, Grid, LossyGrid, fold_signs, run_in
from rnnadpcm.format.kernels.memory import VALUE
from rnnadpcm.format.scaling import NATIVE_SHIFT, Scaling
from rnnadpcm.format.smoother import MAX_STRENGTH, STRENGTH_UNIT
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import Depth


class CodedChannel(NamedTuple):
    data: bytes
    decoded: Floats


def write_channel(
    scaling: Scaling, grid: Grid, path: Path, wanted: Floats, choice: int, frames: int, depth: Depth
) -> CodedChannel:
    writer = RangeWriter()
    write_scaling(writer, scaling)
    decoded = scaling.restore(write_waveform(writer, grid, path, wanted, choice), frames, depth)
    return CodedChannel(bytes([KINDS[type(grid)]]) + checksum(decoded) + writer.finish(), decoded)


def write_scaling(writer: RangeWriter, scaling: Scaling) -> None:
    writer.numbers(fold_signs([scaling.shift - NATIVE_SHIFT, scaling.offset, len(scaling.silences) // 2]))
    writer.numbers(np.diff(scaling.silences, prepend=0) + 1)


def write_waveform(writer: RangeWriter, grid: Grid, path: Path, wanted: Floats, choice: int) -> Floats:
    """Write the search's path, with as much of smoother `choice` as brings its values nearest to the `wanted` ones."""
    values = path.trace[VALUE, run_in(grid) :][: len(wanted)]
    for numbers in grid.lists():
        writer.numbers(numbers)
    if isinstance(grid, LossyGrid):
        errors = smoother.estimate(path.trace, path.quantizer, len(values), choice)
        strength = fit_strength(errors, wanted - values)
        values = smoother.apply(values, errors, strength)
        writer.numbers([choice + 1, strength + 1])
    path.write(writer)
    return values


def fit_strength(estimated: Floats, actual: Floats) -> int:
    """The strength that leaves the least squared error. On audio unlike speech it may be none."""
    power, shared = (float(np.einsum("n,n->", estimated, other)) for other in (estimated, actual))
    best = shared / power if power else 0
    return min(max(round(best / STRENGTH_UNIT), 0), MAX_STRENGTH)
