"""A recursive least-squares unit, on a record from `memory.rls_memory`."""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.format.predictors.parts.memory import RLS_START
from rnnadpcm.runtime.lanes import (
    Record,
    Vector,
    clamp,
    inline,
    kernel,
    load,
    magnitude,
    mix,
    places,
    row,
    store,
    store_row,
    total,
    where_less,
)

CAP = f32(1)
"""An input whose diagonal element reaches this forgets no more, or silence would blow the matrix up."""
MARGIN = f32(1 + 2**-18)
"""Keeps the matrix positive under rounding."""
WEIGHT_LIMIT = f32(256)
"""Keeps predictions finite even if rounding has spoilt the matrix, which the next check then restarts."""
FORGET_EVERY = 4


@kernel
def restart(unit: Record) -> None:
    zero = load(unit.inputs) * f32(0)
    for i in range(len(unit.inputs)):
        store_row(unit.inverse, i, zero)
        unit.inverse[i, i] = RLS_START
    store(unit.diagonal, zero + RLS_START)
    store(unit.direction, zero)
    unit.novelty = 0


@inline
def present(unit: Record, inputs: Vector) -> None:
    """Take the inputs of the next prediction, and find how new they are."""
    store(unit.inputs, inputs)
    direction = mix(unit.inverse, unit.inputs)
    store(unit.direction, direction)
    unit.novelty = total(direction * inputs)
    if not unit.novelty >= 0:
        restart(unit)


@inline
def correct(unit: Record, t: int, error: f32, deviation: f32, forget: f32) -> None:
    """Learn from the prediction's error, trusting it as one over `deviation`."""
    gain = f32(1) / (deviation + unit.novelty)
    store(unit.weights, clamp(load(unit.weights) + load(unit.direction) * (gain * error), WEIGHT_LIMIT))
    change = load(unit.direction) * np.sqrt(gain)
    diagonal = load(unit.diagonal) - change * change
    store(unit.change, change)
    if t % FORGET_EVERY:
        store(unit.diagonal, diagonal)
        for i in range(len(unit.inputs)):
            store_row(unit.inverse, i, row(unit.inverse, i) - change * unit.change[i])
    elif total(where_less(0, diagonal, 0, 1)) > 0:
        restart(unit)
    else:
        growth = where_less(diagonal, CAP, f32(1) + forget, 1)
        diagonal = diagonal * (growth * growth) * where_less(diagonal, CAP, MARGIN, 1)
        store(unit.growth, growth)
        store(unit.diagonal, diagonal)
        for i in range(len(unit.inputs)):
            grown = (row(unit.inverse, i) - change * unit.change[i]) * (growth * unit.growth[i])
            # Storing the diagonal's element by itself would stall the row's next load.
            store_row(unit.inverse, i, where_less(0, magnitude(places(grown) - i), grown, diagonal))
