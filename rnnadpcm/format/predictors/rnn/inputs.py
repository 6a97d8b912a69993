"""From the decoded samples to the network's inputs. Equations are those of docs/format-rnn.md."""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.format.predictors.parts import rls
from rnnadpcm.format.predictors.rnn.architecture import SIGNED_INPUTS
from rnnadpcm.runtime.lanes import (
    Record,
    Vector,
    batch,
    clamp,
    each,
    head,
    inline,
    join,
    load,
    log2,
    magnitude,
    part,
    push,
    row,
    store,
    store_row,
    store_window,
    totals,
)

AGREEMENT_RATE = f32(0.02)
"""About 50 samples tell whether the short unit has lately been right to differ."""
RATIO_GAIN, LEVEL_GAIN, NOVELTY_GAIN, PITCH_TAP_GAIN = f32(0.35), f32(0.1), f32(8), f32(2)
"""These bring the inputs to about the same spread, well within INPUT_LIMIT."""
INPUT_LIMIT = f32(4)
POWER_FLOOR, RATIO_FLOOR = f32(1e-6), f32(0.01)
"""They keep divisors and logarithms away from zero, and all state away from subnormal numbers."""
DITHER_MULTIPLIER = 238516657
"""Any large odd number scatters the squares of the time."""


@inline
def _with_pitch(history: Vector, pitch_guess: f32) -> Vector:
    return join(part(history, 0, -1), pitch_guess)


@inline
def recall(s: Record, residuals: Vector, samples: Vector, powers: Vector) -> None:
    """For eq. 11: the vectors' totals are what came one period ago."""
    s.before, s.now = s.now, s.next
    s.next, s.repeat, s.pitch_power, _ = each(totals(residuals, samples, powers, powers))


@inline
def gauge(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """Eq. 12: the base scale, and the inputs that have no sign. All inputs are free of the signal's level."""
    _, fast, medium, _, level, _, _, _ = each(load(s.powers))
    fast_share, medium_share, pitch_share, step_share = each(load(shared.power_shares))
    step_power = turn.step * turn.step
    power = (fast_share * fast + medium_share * medium) + (pitch_share * s.pitch_power + step_share * step_power)
    s.base, s.loudness = np.sqrt(power), np.sqrt(level + power)
    snapshot.base = s.base

    ratios = join(step_power, s.pitch_power, part(load(s.powers), 1, -1)) * (f32(1) / power)
    novelties = join(s.main.novelty, s.short.novelty) * (NOVELTY_GAIN / s.trust) + RATIO_FLOOR
    logs = join(log2(join(ratios, novelties)) * RATIO_GAIN, log2(join(s.pitch.voicing, power)) * LEVEL_GAIN)
    even = join(logs, s.main.weights[-1] * PITCH_TAP_GAIN, s.agreement / s.disagreement, s.stretch, 1)
    store_window(snapshot.inputs, SIGNED_INPUTS, clamp(even, INPUT_LIMIT))


@inline
def guess(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """Eq. 11 and the rest of eq. 12: the main unit's guess, and how the others differ from it as signed inputs."""
    inputs, errors, weights = load(s.main.inputs), load(s.errors), load(s.main.weights)
    store(snapshot.taps, weights)
    s.linear, s.short_linear, quick, steady, slow, s.echo, expected_repeat, _ = each(
        totals(
            weights * inputs,
            join(load(s.short.weights) * load(s.short.inputs), part(batch(0), 0, 8)),
            row(s.averages, 0) * inputs,
            row(s.averages, 1) * inputs,
            row(s.averages, 2) * inputs,
            load(s.echo_weights) * errors,
            weights * _with_pitch(load(s.periodic), f32(0)),
            batch(0),
        )
    )
    snapshot.linear = s.linear
    periodic_miss = s.periodic[0] - s.samples[0]
    store(s.periodic, push(load(s.periodic), s.repeat))
    other_units = join(s.short_linear, quick, steady, slow) - s.linear
    pitch_guesses = join(s.repeat - expected_repeat, periodic_miss, s.before, s.now, s.next)
    guesses = join(other_units, s.echo, pitch_guesses, part(errors, 0, 3))
    divisors = join(head(batch(s.base), guesses), s.loudness, s.loudness, 1)
    signed = clamp(join(guesses, s.linear, s.samples[0], s.correction) / divisors, INPUT_LIMIT)
    store(snapshot.signed, signed)
    store_window(snapshot.inputs, 0, magnitude(signed))


@inline
def dithered(value: f32, t: int) -> f32:
    """With a noise too faint to cost bits, which keeps every state out of the subnormal numbers in silence."""
    return value + (f32(((t * t * DITHER_MULTIPLIER) >> 20) & 255) * f32(2**-13) - f32(2**-6))


@inline
def follow(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """Eq. 14 and 15, but for the linear units."""
    sample, step = dithered(turn.value, turn.t), turn.step
    error, powers = sample - s.linear, load(s.powers)
    s.residual, power = error + s.main.weights[-1] * s.now, error * error + POWER_FLOOR
    recent, _, medium, slow, _, _, _, _ = each(powers)

    # Trusting an error by the local deviation to the power -1.5 lets the memory be short.
    recent_share, present_share, step_share = each(load(shared.trust_shares))
    deviation = np.sqrt((recent_share * recent + present_share * power) + step_share * (step * step))
    s.trust = deviation * np.sqrt(deviation)

    errors, echo_gain = load(s.errors), shared.echo_rate * (error - s.echo) / ((slow + medium) + power)
    store(s.echo_weights, clamp(load(s.echo_weights) + (errors * load(shared.echo_taper)) * echo_gain, f32(1)))
    store(s.errors, push(errors, error))
    store(s.samples, push(load(s.samples), sample))

    per_base = f32(1) / s.base
    difference = (s.short_linear - s.linear) * per_base
    s.agreement += AGREEMENT_RATE * ((difference * (error * per_base) + POWER_FLOOR) - s.agreement)
    s.disagreement += AGREEMENT_RATE * ((difference * difference + RATIO_FLOOR) - s.disagreement)
    sizes = join(error, error, error, error, sample, s.residual - s.now, sample - s.mean, 0)
    store(s.powers, powers + join(load(shared.power_rates), 0) * ((sizes * sizes + POWER_FLOOR) - powers))


@inline
def correct_main(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """The main unit's part of eq. 14."""
    rls.correct(s.main, s.samples[0] - s.linear, s.trust)


@inline
def move_main_on(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    weights = load(s.main.weights)
    for i in range(len(shared.average_rates)):
        average = row(s.averages, i)
        store_row(s.averages, i, average + (weights - average) * shared.average_rates[i])
    rls.move_on(s.main, turn.t, _with_pitch(load(s.samples), s.next), shared.forget)


@inline
def teach_short(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """The short unit's part of eq. 14."""
    rls.correct(s.short, s.samples[0] - s.short_linear, s.trust)
    rls.move_on(s.short, turn.t, _with_pitch(head(load(s.samples), load(s.short.weights)), s.next), shared.short_forget)
