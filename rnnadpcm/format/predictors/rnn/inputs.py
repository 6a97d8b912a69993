"""From the decoded samples to the network's inputs. Equations are those of docs/format-signal.md."""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.format.predictors.parts import rls
from rnnadpcm.runtime.lanes import (
    Record,
    Vector,
    batch,
    clamp,
    each,
    head,
    inline,
    join,
    lane,
    load,
    log2,
    magnitude,
    part,
    push,
    row,
    store,
    store_row,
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
def _guess(s: Record, residuals: Vector, samples: Vector, powers: Vector) -> tuple[Vector, f32]:
    """Eq. 11. Returns how the other guesses differ from the main unit's, and the error's power one period ago."""
    history, errors, weights = load(s.samples), load(s.errors), load(s.main.weights)
    inputs, short_inputs = _with_pitch(history, s.next), _with_pitch(head(history, load(s.short.weights)), s.next)
    next_residual, pitch_power = each(totals(residuals, powers))
    s.linear, s.short_linear, quick, steady, slow, s.echo, expected_repeat, repeat = each(
        totals(
            weights * inputs,
            join(load(s.short.weights) * short_inputs, part(batch(0), 0, 8)),
            row(s.averages, 0) * inputs,
            row(s.averages, 1) * inputs,
            row(s.averages, 2) * inputs,
            load(s.echo_weights) * errors,
            weights * _with_pitch(load(s.periodic), f32(0)),
            samples,
        )
    )
    rls.present(s.main, inputs)
    rls.present(s.short, short_inputs)

    periodic_miss = s.periodic[0] - s.samples[0]
    store(s.periodic, push(load(s.periodic), repeat))
    before, s.now, s.next = s.now, s.next, next_residual
    other_units = join(s.short_linear, quick, steady, slow) - s.linear
    pitch_guesses = join(repeat - expected_repeat, periodic_miss, before, s.now, s.next)
    return join(other_units, s.echo, pitch_guesses, part(errors, 0, 3)), pitch_power


@inline
def gather(
    s: Record, shared: Record, snapshot: Record, step: f32, residuals: Vector, samples: Vector, powers: Vector
) -> None:
    """Eq. 12: the inputs, all free of the signal's level. The vectors' totals are what came one period ago."""
    guesses, pitch_power = _guess(s, residuals, samples, powers)

    _, fast, medium, _, level, _, _, _ = each(load(s.powers))
    fast_share, medium_share, pitch_share, step_share = each(load(shared.power_shares))
    power = (fast_share * fast + medium_share * medium) + (pitch_share * pitch_power + step_share * (step * step))
    s.base, loudness = np.sqrt(power), np.sqrt(level + power)
    divisors = join(head(batch(s.base), guesses), loudness, loudness, 1)
    signed = clamp(join(guesses, s.linear, s.samples[0], s.correction) / divisors, INPUT_LIMIT)

    ratios = join(step * step, pitch_power, part(load(s.powers), 1, -1)) * (f32(1) / power)
    novelties = join(s.main.novelty, s.short.novelty) * (NOVELTY_GAIN / s.trust) + RATIO_FLOOR
    logs = join(log2(join(ratios, novelties)) * RATIO_GAIN, log2(join(s.pitch.voicing, power)) * LEVEL_GAIN)
    even = join(logs, s.main.weights[-1] * PITCH_TAP_GAIN, s.agreement / s.disagreement, s.stretch, 1)

    store(snapshot.signed, signed)
    store(snapshot.inputs, join(magnitude(signed), clamp(even, INPUT_LIMIT)))
    store(snapshot.taps, load(s.main.weights))
    snapshot.linear, snapshot.base = s.linear, s.base


@inline
def dithered(value: f32, t: int) -> f32:
    """With a noise too faint to cost bits, which keeps every state out of the subnormal numbers in silence."""
    return value + (f32(((t * t * DITHER_MULTIPLIER) >> 20) & 255) * f32(2**-13) - f32(2**-6))


@inline
def follow(s: Record, shared: Record, sample: f32, step: f32) -> tuple[f32, f32]:
    """Eq. 14 and 15, but for the linear units. Returns what they leave without pitch, and the error's power of late."""
    error, powers = sample - s.linear, load(s.powers)
    residual, power = error + s.main.weights[-1] * s.now, error * error + POWER_FLOOR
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
    sizes = join(error, error, error, error, sample, residual - s.now, sample - s.mean, 0)
    powers = powers + join(load(shared.power_rates), 0) * ((sizes * sizes + POWER_FLOOR) - powers)
    store(s.powers, powers)
    return residual, lane(powers, 1)


@inline
def correct_units(s: Record, shared: Record, t: int, sample: f32) -> None:
    """The rest of eq. 14. It comes last, so that other work fills the time that `trust` takes to work out."""
    rls.correct(s.main, t, sample - s.linear, s.trust, shared.forget)
    rls.correct(s.short, t, sample - s.short_linear, s.trust, shared.short_forget)
    weights = load(s.main.weights)
    for i in range(len(shared.average_rates)):
        average = row(s.averages, i)
        store_row(s.averages, i, average + (weights - average) * shared.average_rates[i])
