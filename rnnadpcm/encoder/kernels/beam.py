"""The beam of the search, on a `memory.BEAM`: paths offer two options each, and the cheapest options live on.

Path p's options are numbers 2p and 2p + 1. Nothing here reaches the decoder, so it is free to approximate.
"""

from numpy import float32 as f32

from rnnadpcm.encoder.kernels.memory import DEAD
from rnnadpcm.format.kernels.distribution import tail
from rnnadpcm.format.kernels.memory import BATCH, DELAY, RING
from rnnadpcm.format.kernels.quantizer import Cells, bounds, edge_below, nearest, value_of
from rnnadpcm.runtime.lanes import (
    Array,
    Record,
    batch,
    inline,
    kernel,
    log2,
    numbered,
    push,
    row,
    store_row,
    store_window,
    total,
    where_less,
    window,
)

LANES = 16


@inline
def offer(
    beam: Record, path: int, cells: Cells, state: Record, sample: f32, shaping: Array, at: int, weight: f32
) -> None:
    """Offer the two values on either side of the one that would make the shaped error zero."""
    errors = row(beam.errors, path)
    target = sample + total(errors * window(shaping, at, errors))
    lowest, highest = bounds(cells[2])
    first = nearest(cells, target)
    first = min(max(first - (value_of(cells, first) > target), lowest), highest - 1)
    per_scale = f32(1) / state.scale
    for i in range(2):
        option, value = 2 * path + i, value_of(cells, first + i)
        beam.indices[option], beam.values[option] = first + i, value
        beam.lows[option] = f32(edge_below(cells, first + i) - state.mean) * per_scale
        beam.highs[option] = f32(edge_below(cells, first + i + 1) - state.mean) * per_scale
        # Capped here, and in `choose`, to stay far under DEAD.
        beam.bids[option] = beam.costs[path] + min((target - value) * (target - value) * weight, f32(1e20))


@inline
def insist(beam: Record, path: int, cells: Cells, sample: f32) -> None:
    """Offer only the nearest value."""
    option, index = 2 * path, nearest(cells, sample)
    beam.indices[option], beam.values[option] = index, value_of(cells, index)
    beam.lows[option], beam.highs[option] = -1, 1
    beam.bids[option], beam.bids[option + 1] = beam.costs[path], DEAD


@inline
def _rank(beam: Record, width: int, rate_weight: f32) -> f32:
    """Add the price of its bits to each bid, and rank the options. Returns the lowest cost."""
    lanes = batch(0)
    for start in range(0, 2 * width, LANES):
        low, high = window(beam.lows, start, lanes), window(beam.highs, start, lanes)
        sign = where_less(low + high, 0, -1, 1)
        mass = max((tail(low * sign) - tail(high * sign)) * sign, f32(1e-9))
        mass = mass * mass
        bits = log2(mass * mass) * f32(-1 / 4)
        costs = window(beam.bids, start, lanes) + (bits * rate_weight + 1)
        store_window(beam.totals, start, numbered(costs, start))
    best = DEAD
    for option in range(2 * width):
        best = min(best, beam.totals[option])
    for start in range(0, 2 * width, LANES):
        keys, ranks = window(beam.totals, start, lanes), lanes
        for option in range(2 * width):
            ranks = ranks + where_less(beam.totals[option], keys, 1, 0)
        store_window(beam.ranks, start, ranks)
    return best


@inline
def choose(beam: Record, states: Array, t: int, sample: f32) -> int:
    """Keep the best options as the paths listed in `beam.live`, and return their number.

    A path stays in its place. Only one that forks is copied, over a path that ended.
    """
    width, slot = len(states), t % RING
    best = _rank(beam, width, beam.rate_weight)
    # Ranking overwrites a cost's last bits, so a near tie counts as a tie.
    limit, live, free, forks = best * f32(1.001) + beam.cutoff, 0, 0, 0
    for path in range(width):
        first = (beam.ranks[2 * path] < width) & (beam.totals[2 * path] <= limit)
        second = (beam.ranks[2 * path + 1] < width) & (beam.totals[2 * path + 1] <= limit)
        beam.chosen[path] = 2 * path + 1 - first
        beam.live[live], beam.free[free], beam.forking[forks] = path, path, path
        live, free, forks = live + (first | second), free + 1 - (first | second), forks + (first & second)
        beam.bids[2 * path] = beam.bids[2 * path + 1] = DEAD
    for i in range(forks):
        parent, child = beam.forking[i], beam.free[i]
        states[child] = states[parent]
        store_row(beam.errors, child, row(beam.errors, parent))
        beam.ancestors[child], beam.chosen[child], beam.live[live + i] = beam.ancestors[parent], 2 * parent + 1, child
    for i in range(live + forks):
        path = beam.live[i]
        option = beam.chosen[path]
        beam.costs[path] = min(beam.totals[option] - best, f32(1e6))
        beam.parents[slot, path], beam.taken[slot, path] = option // 2, beam.indices[option]
        store_row(beam.errors, path, push(row(beam.errors, path), sample - beam.values[option]))
    return live + forks


@inline
def snapshot_of(beam: Record, path: int, t: int) -> int:
    """Where a path's snapshot of sample t lies."""
    return int((beam.number * RING + t % RING) * beam.width + path)


@kernel
def leader(beam: Record) -> int:
    best: int = beam.live[0]
    for i in range(1, beam.count):
        if beam.costs[beam.live[i]] < beam.costs[best]:
            best = beam.live[i]
    return best


@kernel
def agree(beam: Record) -> int:
    """Between batches: end the paths that differ from the leader DELAY samples back.

    Returns the place that their common ancestor had then. `ancestors` holds a path's places at the last few batches, a
    byte each.
    """
    age = 8 * (DELAY // BATCH - 1)
    ancestor, left = (beam.ancestors[leader(beam)] >> age) & 255, 0
    for i in range(beam.count):
        path = beam.live[i]
        beam.live[left] = path
        left += (beam.ancestors[path] >> age) & 255 == ancestor
        beam.ancestors[path] = (beam.ancestors[path] << 8 | path) & 0xFFFFFFFF
    beam.count = left
    return int(ancestor)
