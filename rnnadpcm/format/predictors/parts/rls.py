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
    store(unit.change, zero)
    unit.novelty = 0


@inline
def correct(unit: Record, error: f32, deviation: f32) -> None:
    """Learn from the prediction's error, trusting it as one over `deviation`. `move_on` must follow."""
    gain = f32(1) / (deviation + unit.novelty)
    store(unit.weights, clamp(load(unit.weights) + load(unit.direction) * (gain * error), WEIGHT_LIMIT))
    change = load(unit.direction) * np.sqrt(gain)
    store(unit.change, change)
    store(unit.diagonal, load(unit.diagonal) - change * change)


@inline
def move_on(unit: Record, t: int, inputs: Vector, forget: f32) -> None:
    """Bring the matrix up to date after sample t. Take the inputs of the next prediction, and find how new they are."""
    store(unit.inputs, inputs)
    diagonal, forgetting = load(unit.diagonal), t % FORGET_EVERY == 0
    if forgetting and total(where_less(0, diagonal, 0, 1)) > 0:
        restart(unit)
        forgetting = False
    if forgetting:
        growth = where_less(diagonal, CAP, f32(1) + forget, 1)
        store(unit.growth, growth)
        store(unit.diagonal, diagonal * (growth * growth) * where_less(diagonal, CAP, MARGIN, 1))
        direction = _sweep(unit, True)
    else:
        direction = _sweep(unit, False)
    store(unit.direction, direction)
    unit.novelty = total(direction * inputs)
    if not unit.novelty >= 0:
        restart(unit)


@inline
def _sweep(unit: Record, forgetting: bool) -> Vector:
    """Update the matrix and `mix` it by the inputs, in one pass over its rows."""
    change, growth, diagonal = load(unit.change), load(unit.growth), load(unit.diagonal)
    first = second = third = fourth = places(change) * f32(0)
    offsets = places(change)
    for i in range(0, len(unit.inputs), 4):
        first = first + _term(unit, i, offsets, 0, change, growth, diagonal, forgetting)
        second = second + _term(unit, i, offsets, 1, change, growth, diagonal, forgetting)
        third = third + _term(unit, i, offsets, 2, change, growth, diagonal, forgetting)
        fourth = fourth + _term(unit, i, offsets, 3, change, growth, diagonal, forgetting)
        offsets = offsets - f32(4)
    return (first + third) + (second + fourth)


@inline
def _term(
    unit: Record,
    start: int,
    offsets: Vector,
    k: int,
    change: Vector,
    growth: Vector,
    diagonal: Vector,
    forgetting: bool,
) -> Vector:
    i = start + k
    updated = row(unit.inverse, i) - change * unit.change[i]
    if forgetting:
        # Storing the diagonal's element by itself would stall the row's next load.
        updated = where_less(0, magnitude(offsets - f32(k)), updated * (growth * unit.growth[i]), diagonal)
    store_row(unit.inverse, i, updated)
    return updated * unit.inputs[i]
