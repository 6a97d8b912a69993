"""The network of Dai (2000) at its printed size, learning by one EM step a sample. See docs/format-paper.md.

Three sigmoid units each see the network's last two outputs and the last three samples (eq. 1): 18 weights in all.
"""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.format.predictors.parts import spread
from rnnadpcm.runtime.lanes import (
    Array,
    Record,
    Vector,
    batch,
    inline,
    join,
    load,
    part,
    root,
    row,
    store,
    store_row,
    total,
)

UNITS = 3
LIMIT = f32(16)
ROUNDER = f32(48)


@inline
def _held(value: Vector) -> Vector:
    """Within LIMIT, and a multiple of 2^-18: no product of a few such numbers overflows or is subnormal."""
    return (min(max(value, -LIMIT), LIMIT) + ROUNDER) - ROUNDER


@inline
def _mixture(shared: Record, v: f32, target: f32, sharpness: f32) -> tuple[f32, f32]:
    """A unit's output (eq. 6) and its slope, under the weights of eq. 19. With no sharpness, only B_ik counts."""
    # Eq. 3: the 13 experts are tangents of the sigmoid v / sqrt(1 + v^2). The last three lanes are idle.
    ranks = join(-6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 0, 0, 0)
    points = ranks * shared.spacing
    shrink = f32(1) / root(f32(1) + points * points)
    slopes = (shrink * shrink) * shrink
    experts = points * shrink + slopes * (v - points)

    # B_ik favours the tangent whose neighbourhood holds v (eq. 4). (1 + u/16)^-16 stands in for exp(-u).
    distances, misses = min(max(v / shared.spacing, f32(-6)), f32(6)) - ranks, target - experts
    exponents = (distances * distances) * shared.focus + min((misses * misses) * sharpness, 16)
    weights = join(part(batch(1), 0, 13), 0, 0, 0) / (f32(1) + min(exponents, 48) * f32(1 / 16))
    for _ in range(4):
        weights = weights * weights
    weight = total(weights)
    return _held(total(weights * experts) / weight), _held(total(weights * slopes) / weight)


@inline
def prepare(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """Bring the inputs into the sigmoid's range, whatever the level of the speech."""
    if turn.t == 0:
        for i in range(UNITS):
            s.output[i] = _held(shared.start_output[i])
            for j in range(shared.start_hidden.shape[1]):
                s.hidden[i, j] = _held(shared.start_hidden[i, j])
    s.full_scale = np.sqrt(s.level) * shared.headroom
    store(s.inputs, _held(load(s.history) / s.full_scale))


@inline
def predict(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """Eq. 1, with each sigmoid replaced by its experts. The smoother's taps are the network's slopes."""
    taps = part(batch(0), 0, 8)
    for i in range(UNITS):
        s.sums[i] = _held(total(row(s.hidden, i) * load(s.inputs)))
        s.units[i], slope = _mixture(shared, s.sums[i], f32(0), f32(0))
        taps = taps + row(s.hidden, i) * (s.output[i] * slope)
    s.guess = _held(total(load(s.output) * load(s.units)))
    store(snapshot.taps, join(_held(part(taps, 2, 5)), part(batch(0), 0, 13)))
    spread.announce(s, shared, s.guess * s.full_scale)


@inline
def learn(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    value, step = turn.value, turn.step
    desired, output, inputs = _held(value / s.full_scale), load(s.output), load(s.inputs)
    # E-step, eq. 16: each unit's target is its output plus its share of the error.
    targets = _held(load(s.units) + output * ((desired - s.guess) / (shared.ridge + total(output * output))))
    store(s.units, targets)

    # M-step, with normalised steps: eq. 21 for the output weights, and eq. 23 for each unit's own.
    noise = _held(s.scale / s.full_scale)
    damping = shared.damping + shared.noise_damping * (noise * noise)
    pull = shared.output_rate * (desired - total(output * targets)) / (damping + total(targets * targets))
    store(s.output, _held(output + targets * pull))
    energy = total(inputs * inputs)
    for i in range(UNITS):
        unit, slope = _mixture(shared, s.sums[i], s.units[i], shared.sharpness)
        pull = (shared.hidden_rate * (s.units[i] - unit)) * slope / (damping + (slope * slope) * energy)
        store_row(s.hidden, i, _held(row(s.hidden, i) + inputs * pull))

    store(s.history, join(s.mean, s.history[0], value, s.history[2], s.history[3], 0, 0, 0))
    s.level += shared.level_rate * ((value * value + f32(1)) - s.level)
    spread.follow(s, shared, value, step)


@inline
def adapt(shared: Record, snapshots: Array, final: Record) -> None:
    """Each path of the search has its own weights, so nothing waits for a batch."""


PREDICT, LEARN = (prepare, predict), (learn,)
