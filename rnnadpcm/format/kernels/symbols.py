"""Quantiser indices as symbols of the range coder."""

import numpy as np
from numpy import float32 as f32
from numpy import float64 as f64

from rnnadpcm.format.kernels import rangecoder
from rnnadpcm.format.kernels.distribution import quantile, tail
from rnnadpcm.format.kernels.memory import FIXED_RATE, INDEX_LIMIT, MEAN, SCALE, TRACE_ROWS
from rnnadpcm.format.kernels.quantizer import Cells, bounds, cells_at, edge_below, nearest, next_register
from rnnadpcm.format.kernels.rangecoder import TOTAL
from rnnadpcm.runtime.lanes import Array, Record, inline, kernel

SHARED_COUNTS = float(TOTAL - 4 * INDEX_LIMIT - 2)
"""Every index has two counts of its own, so that even a click after silence has a code, whatever the rounding."""


@inline
def _first_count(cells: Cells, mean: f32, scale: f32, index: int) -> int:
    z = (f64(mean) - edge_below(cells, index)) * (1 / f64(scale))
    return int(tail(z) * SHARED_COUNTS) + 2 * (index - bounds(cells[2])[0])


@inline
def put_index(coder: Record, data: Array, cells: Cells, mean: f32, scale: f32, index: int) -> None:
    first = _first_count(cells, mean, scale, index)
    rangecoder.put(coder, data, first, _first_count(cells, mean, scale, index + 1) - first)


@kernel
def put_indices(
    coders: Array,
    data: Array,
    quantizers: Array,
    levels: Array,
    steps: Array,
    trace: Array,
    strands: Array,
    indices: Array,
) -> None:
    coder, quantizer, stride = coders[0], quantizers[0], len(trace) // TRACE_ROWS
    start, stop, size, register = strands[0].start, strands[0].stop, quantizer.segment_size, 0
    for segment in range(start // size, -(-stop // size)):
        for t in range(max(segment * size, start), min((segment + 1) * size, stop)):
            mean, scale = trace[MEAN * stride + t], trace[SCALE * stride + t]
            if quantizer.kind == FIXED_RATE:
                rangecoder.put(coder, data, TOTAL // len(levels) * indices[t], TOTAL // len(levels))
            else:
                cells = cells_at(quantizer, levels, mean, scale, steps[segment], register)
                put_index(coder, data, cells, mean, scale, indices[t])
                register = next_register(quantizer, register, indices[t])


@inline
def look_ahead(coder: Record) -> None:
    """Find where in the distribution the next symbol lies, which can be done while it is being predicted."""
    below, above = np.int64(coder.low), np.int64(coder.range - coder.low - np.uint64(1))
    coder.guess = quantile(f32(below + 1), f32(above + 1))


@inline
def take_index(coder: Record, data: Array, quantizer: Record, cells: Cells, mean: f32, scale: f32) -> int:
    lowest, highest = bounds(cells[2])
    if quantizer.kind == FIXED_RATE:
        count = TOTAL // (highest + 1)
        index = min(int(coder.low // (coder.range >> np.uint64(rangecoder.COUNT_BITS))) // count, highest)
        rangecoder.take(coder, data, index * count, count)
        return index

    # The guess is nearly always right, so the CPU runs on with it while the counts are still being checked.
    index = nearest(cells, mean + scale * coder.guess)
    first, end = _first_count(cells, mean, scale, index), _first_count(cells, mean, scale, index + 1)
    if rangecoder.is_below(coder, first) or not rangecoder.is_below(coder, end):
        index = _bisect(coder, cells, mean, scale, index, lowest, highest)
        first, end = _first_count(cells, mean, scale, index), _first_count(cells, mean, scale, index + 1)
    rangecoder.take(coder, data, first, end - first)
    return index


@kernel
def _bisect(coder: Record, cells: Cells, mean: f32, scale: f32, guess: int, lowest: int, highest: int) -> int:
    """The last index whose counts do not begin after the coder's offset, in ever longer strides from a guess."""
    stride = 1
    while lowest < highest:
        if not lowest < guess <= highest:
            guess = (lowest + highest + 1) // 2
        if rangecoder.is_below(coder, _first_count(cells, mean, scale, guess)):
            highest, guess = guess - 1, guess - stride
        else:
            lowest, guess = guess, guess + stride
        stride = min(2 * stride, INDEX_LIMIT * 4)
    return lowest
