"""Viterbi's search of a trellis, on a `memory.trellis_memory`. Each lane holds the best path into one state.

A state is the path's last choices, the newest in its lowest bit. So state s comes from s // 2 or from s // 2 plus half
the states: its lower and its upper parent. Nothing here reaches the decoder but the chosen values.
"""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.encoder.kernels.memory import COMMIT_EVERY, DEAD, SHAPING_TAPS
from rnnadpcm.format.kernels.memory import SAMPLE_LIMIT
from rnnadpcm.runtime.lanes import (
    Array,
    Record,
    Vector,
    batch,
    clamp,
    floor,
    inline,
    kernel,
    largest,
    load,
    magnitude,
    places,
    push,
    row,
    store_row,
    total,
    where_less,
    zipped,
)

UPPER = f32(0.25)
"""Added to a point, which is a multiple of a half, it notes that the path came from the upper parent."""
FARTHEST_STEPS = f32(32)
"""From its sample to a point. Filters that are each stable could still feed an error by changing between segments."""


@kernel
def search_trellis(works: Array, segments: Array, sizes: Array, values: Array, chosen: Array) -> None:
    """Choose the points with the least shaped error plus expected bits, from sample `sizes[1]` on."""
    work, size, skipped = works[0], sizes[0], sizes[1]
    states = places(load(work.halves))
    costs, roots, recent = where_less(0, states, DEAD, 0), states, batch(0)
    newest = lower = upper = states * f32(0)
    number, left = skipped // size, size - skipped % size
    for t in range(len(values)):
        if t % COMMIT_EVERY == 0 and t:
            costs = _commit(work, costs, roots, t, chosen)
            roots = states
        segment, sample = segments[number], values[t]
        number, left = (number, left - 1) if left > 1 else (number + 1, size)

        shaped, echoed = newest * segment.shaping[0], newest * segment.whitening[0]
        for lag in range(SHAPING_TAPS - 1, 0, -1):
            errors = _survivors(row(work.errors, lag - 1), row(work.errors, lag - 1), lower, upper)
            store_row(work.errors, lag, errors)
            shaped, echoed = shaped + errors * segment.shaping[lag], echoed + errors * segment.whitening[lag]
        store_row(work.errors, 0, newest)

        # The error costs least at `target`, and the bits at `mean`. Both costs are squares, and so is their sum.
        per_step = f32(1) / segment.step
        target, mean = sample + shaped, echoed - total(recent * load(segment.whitening))
        gap = (mean - target) * per_step
        centre, reach = target + (mean - target) * segment.pull, FARTHEST_STEPS * segment.step
        centre = where_less(reach, magnitude(centre - sample), sample + clamp(centre - sample, reach), centre)
        centre = clamp(centre, f32(SAMPLE_LIMIT)) * per_step
        costs = costs + (gap * gap) * segment.pull
        first, first_costs = _offer(work, 0, segment, centre, costs)
        second, second_costs = _offer(work, 1, segment, centre, costs)

        lower, upper = zipped(first_costs, second_costs, 0), zipped(first_costs, second_costs, 1)
        costs, points = min(upper, lower), _survivors(first, second, lower, upper)
        roots, newest, recent = (
            _survivors(roots, roots, lower, upper),
            sample - points * segment.step,
            push(recent, sample),
        )
        store_row(work.points, t % len(work.points), where_less(upper, lower, points + UPPER, points))
    last = (len(values) - 1) // COMMIT_EVERY * COMMIT_EVERY
    _trace_back(work, _at_best(costs, states), max(last - COMMIT_EVERY, 0), len(values), chosen)


@inline
def _survivors(first: Vector, second: Vector, lower: Vector, upper: Vector) -> Vector:
    """For each state, what its cheaper parent had for the first choice or the second, whichever leads here."""
    return where_less(upper, lower, zipped(first, second, 1), zipped(first, second, 0))


@inline
def _offer(work: Record, choice: int, segment: Record, centre: Vector, costs: Vector) -> tuple[Vector, Vector]:
    """The nearest point that this choice allows, in steps, and the path's cost with it."""
    offsets = row(work.parities, choice) + load(work.halves) * segment.coarse
    points = floor((centre - offsets) * f32(0.5) + f32(0.5)) * f32(2) + offsets
    return points, costs + ((centre - points) * (centre - points)) * segment.weight


@inline
def _at_best(costs: Vector, numbers: Vector) -> int:
    """The number in the lane with the least cost."""
    return int(largest(where_less(-largest(f32(0) - costs), costs, -1, numbers)))


@inline
def _commit(work: Record, costs: Vector, roots: Vector, t: int, chosen: Array) -> Vector:
    """End the paths that were not in the leader's state at the last commit, which makes all before that final."""
    root = _at_best(costs, roots)
    _trace_back(work, root, max(t - 2 * COMMIT_EVERY, 0), t - COMMIT_EVERY, chosen)
    return where_less(0, magnitude(roots - f32(root)), DEAD, costs + largest(f32(0) - costs))


@kernel
def _trace_back(work: Record, state: int, start: int, stop: int, chosen: Array) -> None:
    for t in range(stop - 1, start - 1, -1):
        noted = work.points[t % len(work.points), state]
        chosen[t] = np.floor(noted * f32(2)) * f32(0.5)
        state = (state + len(work.halves) * (noted != chosen[t])) >> 1
