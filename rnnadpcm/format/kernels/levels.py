"""Codes the level of each cell of a table, as a whole number of spacings from a small network's prediction.

A level is the log2 of a power. Tables of levels have a column for each band, and a border.
"""

import numpy as np
from numpy import float32 as f32
from numpy import float64 as f64

from rnnadpcm.format.kernels.levels_memory import ABSENT, BORDER, HIGHEST_LEVEL, LOWEST_LEVEL
from rnnadpcm.format.kernels.symbols import look_ahead, put_index, take_index
from rnnadpcm.runtime.lanes import (
    Array,
    Record,
    inline,
    join,
    kernel,
    load,
    mix,
    root,
    row,
    store,
    total,
    where_less,
)

_REACH = f32(16)
"""Levels further apart than this look alike to the network."""
_LEAST_SCALE = f32(1 / 32)
_MOST_SCALE = f32(64)
_USUAL_RATE = f32(1 / 8)


@inline
def _gather(memory: Record, decoded: Array, levels: Array, steps: Array, width: int, t: int, band: int) -> f32:
    """Set the network's inputs for a cell, and return the level from which they are measured."""
    at = t * width + band
    before = at - width
    anchor = f32(0)
    for level in (levels[at - 1], levels[before], decoded[at]):
        anchor = anchor if level == ABSENT else level
    near = join(
        levels[at - 1], levels[at - 2], levels[before - 1], levels[before], levels[before + 1], levels[before - width],
        decoded[at - 1], decoded[at - 2], decoded[at + 1], decoded[at + 2], decoded[before], decoded[before + 1],
        decoded[at + width], levels[before - 2], memory.usual[band], memory.usual[band - 1],
        memory.background[band], memory.background[band - 1], steps[t], steps[t - 1],
    )  # fmt: skip
    near = where_less(near, LOWEST_LEVEL * 2, 0, min(max(near - anchor, -_REACH), _REACH) * f32(1 / 4))
    after_pause, first = f32(steps[t - 1] == ABSENT), f32(t == BORDER)
    store(memory.inputs, join(near, f32(band - BORDER) * f32(1 / 8), memory.spacing, after_pause, first))
    return anchor


@inline
def _predict(memory: Record, weights: Record) -> tuple[f32, f32]:
    """The level less the anchor, and the scale of the index."""
    store(memory.first, max(mix(weights.first, memory.inputs) + load(weights.first_biases), 0))
    second = max(mix(weights.second, memory.first) + load(weights.second_biases), 0)
    offset = total(second * row(weights.output, 0)) + weights.output_biases[0]
    spread = total(second * row(weights.output, 1)) + weights.output_biases[1]
    return offset, min(max((spread + root(spread * spread + f32(1))) * f32(1 / 4), _LEAST_SCALE), _MOST_SCALE)


@kernel
def code_levels(
    memories: Array,
    weights: Array,
    decoded: Array,
    steps: Array,
    levels: Array,
    lows: Array,
    highs: Array,
    coders: Array,
    data: Array,
    quantizers: Array,
    kept: Array,
) -> None:
    """Fill in the absent `levels`, given those of the `decoded` waveform and of each row's step, absent in a pause.

    The encoder gives the range that it wants for each, from `lows` to `highs`. Without those, the indices are read.
    `weights` are for rows outside and inside pauses. Training passes `kept` to get what the network saw.
    """
    memory, coder, width = memories[0], coders[0], len(levels) // len(steps)
    cells = f64(0), f64(1), steps[:0]
    for t in range(BORDER, len(steps) - BORDER):
        paused = steps[t] == ABSENT
        for band in range(BORDER, width - BORDER):
            at = t * width + band
            if levels[at] != ABSENT:
                continue
            anchor = _gather(memory, decoded, levels, steps, width, t, band)
            offset, scale = _predict(memory, weights[int(paused)])
            mean = min(max(anchor + offset, f32(LOWEST_LEVEL)), f32(HIGHEST_LEVEL))
            if len(lows):
                index = int(np.rint((min(max(mean, lows[at]), highs[at]) - mean) / memory.spacing))
                put_index(coder, data, cells, f32(0), scale, index)
            else:
                look_ahead(coder)
                index = take_index(coder, data, quantizers[0], cells, f32(0), scale)
            levels[at] = min(max(mean + f32(index) * memory.spacing, f32(LOWEST_LEVEL)), f32(HIGHEST_LEVEL))
            if len(kept):
                store(kept[at].inputs, load(memory.inputs))
                kept[at].paused, kept[at].anchor, kept[at].index = paused, anchor, index
        _remember(memory, levels[t * width : (t + 1) * width], paused)


@inline
def _remember(memory: Record, levels: Array, paused: bool) -> None:
    for band in range(BORDER, len(levels) - BORDER):
        if paused:
            memory.background[band] = levels[band]
        elif memory.usual[band] == ABSENT:
            memory.usual[band] = levels[band]
        else:
            memory.usual[band] += (levels[band] - memory.usual[band]) * _USUAL_RATE
