"""The quantisers: a uniform grid about the mean or on a trellis, a set of values, and a fixed number of levels.

A `Cells` is one sample's choice of values. Its fields are (origin, gain, levels): index k stands for
origin + gain * levels[k], or for origin + gain * k where there are no levels.
"""

import numpy as np
from numpy import float32 as f32
from numpy import float64 as f64

from rnnadpcm.format.kernels.memory import FIXED_RATE, INDEX_LIMIT, SAMPLE_LIMIT, VALUE_SET
from rnnadpcm.runtime.lanes import Array, Record, inline

Cells = tuple[f64, f64, Array]
FAR = 1e9
SEEN_STEP_LIMIT = f32(2**18)
"""At a fixed rate the step and the scale feed each other, and some models would take them to infinity."""


@inline
def cells_at(quantizer: Record, levels: Array, mean: f32, scale: f32, step: f32, register: int) -> Cells:
    origin, gain = f64(mean), f64(step)
    if quantizer.kind == VALUE_SET:
        origin, gain = f64(0), f64(1)
    elif quantizer.kind == FIXED_RATE:
        gain = f64(scale)
    elif quantizer.checks[0]:
        origin = gain * (0.5 * (register & (step > quantizer.exact_up_to)))
    elif step <= quantizer.exact_up_to:
        origin = min(max(np.rint(origin / quantizer.unit), -INDEX_LIMIT / 2), INDEX_LIMIT / 2) * quantizer.unit
    return origin, gain, levels


@inline
def next_register(quantizer: Record, register: int, index: int) -> int:
    """The trellis's state after an index. Its lowest bit moves the next grid by half a step."""
    return int(register ^ quantizer.checks[0] * (register & 1) ^ quantizer.checks[1] * (index & 1)) >> 1


@inline
def bounds(levels: Array) -> tuple[int, int]:
    """The first and the last index."""
    return (0, len(levels) - 1) if len(levels) else (-INDEX_LIMIT, INDEX_LIMIT)


@inline
def value_of(cells: Cells, index: int) -> f32:
    origin, gain, levels = cells
    level = f64(levels[index]) if len(levels) else f64(index)
    return f32(min(max(origin + gain * level, -SAMPLE_LIMIT), SAMPLE_LIMIT))


@inline
def edge_below(cells: Cells, index: int) -> f64:
    """Where the cell of an index begins: half way from the level before."""
    origin, gain, levels = cells
    if len(levels) == 0:
        return origin + gain * (index - 0.5)
    if index == 0 or index == len(levels):
        return f64(FAR if index else -FAR)
    return origin + gain * ((f64(levels[index - 1]) + f64(levels[index])) * 0.5)


@inline
def nearest(cells: Cells, value: f32 | f64) -> int:
    """The index whose cell holds a value."""
    origin, gain, levels = cells
    level = (value - origin) * (1 / gain)
    if len(levels) == 0:
        return int(np.rint(min(max(level, -INDEX_LIMIT), INDEX_LIMIT)))
    below, span = 0, len(levels) - 1
    while span > 1:
        below += span // 2 * (levels[below + span // 2] <= level)
        span -= span // 2
    return below + int(level - levels[below] > levels[below + 1] - level)


@inline
def step_seen(quantizer: Record, step: f32, scale: f32) -> f32:
    """The step that the predictor is told of. At a fixed rate it follows the last predicted scale."""
    return min(step * scale, SEEN_STEP_LIMIT) if quantizer.kind == FIXED_RATE else step
