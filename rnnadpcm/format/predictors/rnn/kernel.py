"""The default predictor: soft pitch and two linear units, whose guesses a recurrent network weighs."""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.format.predictors.parts import rls
from rnnadpcm.format.predictors.rnn import pitch
from rnnadpcm.format.predictors.rnn.network import adapt, forward
from rnnadpcm.runtime.lanes import (
    Record,
    Vector,
    batch,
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

__all__ = ["adapt", "learn", "predict", "prepare"]

AVERAGE_RATES = (f32(0.2), f32(0.03), f32(0.004))
"""The main unit's weights, averaged at these rates, guess almost as well as units with longer memories."""
INPUT_LIMIT = f32(4)
POWER_FLOOR = f32(1e-6)


@inline
def _with_pitch(history: Vector, pitch_guess: f32) -> Vector:
    return join(part(history, 0, -1), pitch_guess)


@inline
def prepare(s: Record, shared: Record, snapshot: Record, t: int, step: f32) -> None:
    """Gather the network's inputs, all free of the signal's level."""
    samples, errors, weights = load(s.samples), load(s.errors), load(s.main.weights)
    inputs = _with_pitch(samples, s.next)
    short_inputs = _with_pitch(head(samples, load(s.short.weights)), s.next)
    lagged = totals(pitch.weighted(s.pitch, pitch.RESIDUAL, t, 1), pitch.weighted(s.pitch, pitch.POWER, t, 1))
    short_terms = load(s.short.weights) * short_inputs
    guesses = totals(
        weights * inputs,
        join(short_terms, part(batch(0), 0, 8)),
        row(s.averages, 0) * inputs,
        row(s.averages, 1) * inputs,
        row(s.averages, 2) * inputs,
        load(s.echo_weights) * errors,
        weights * _with_pitch(load(s.periodic), f32(0)),
        pitch.weighted(s.pitch, pitch.SAMPLE, t, 0),
    )
    rls.present(s.main, inputs)
    rls.present(s.short, short_inputs)
    s.linear, s.short_linear, s.echo = lane(guesses, 0), lane(guesses, 1), lane(guesses, 5)
    before, s.now, s.next = s.now, s.next, lane(lagged, 0)
    periodic_miss = s.periodic[0] - s.samples[0]
    store(s.periodic, push(load(s.periodic), lane(guesses, 7)))

    step_power, pitch_power = step * step, lane(lagged, 1)
    power = (f32(0.42) * s.fast + f32(0.28) * s.medium) + (f32(0.3) * pitch_power + f32(0.003) * step_power)
    s.base = np.sqrt(power)
    loudness = np.sqrt(s.level + power)
    on_base = join(
        part(guesses, 1, 5) - s.linear, s.echo, lane(guesses, 7) - lane(guesses, 6), periodic_miss, before, s.now,
        s.next, part(errors, 0, 3),
    )  # fmt: skip
    units = join(part(batch(s.base), 0, 13), loudness, loudness, 1)
    signed = join(on_base, s.linear, s.samples[0], s.correction) / units
    signed = min(max(signed, -INPUT_LIMIT), INPUT_LIMIT)

    powers = join(step_power, pitch_power, s.fast, s.medium, s.slow, s.level, s.pitch_error, s.surprise)
    novelties = join(s.main.novelty, s.short.novelty) * (f32(8) / s.trust) + f32(0.01)
    ratios = join(powers * (f32(1) / power), novelties)
    logs = join(log2(ratios) * f32(0.35), log2(join(s.pitch.strength, power)) * f32(0.1))
    even = join(logs, lane(weights, -1) * f32(2), s.agreement / s.disagreement, s.stretch, 1)
    store(snapshot.signed, signed)
    store(snapshot.inputs, join(magnitude(signed), min(max(even, -INPUT_LIMIT), INPUT_LIMIT)))
    store(snapshot.taps, weights)
    snapshot.linear, snapshot.base = s.linear, s.base


@inline
def predict(s: Record, shared: Record, snapshot: Record) -> None:
    s.correction, s.stretch = forward(shared, snapshot)
    s.mean = min(max(s.linear + s.base * s.correction, f32(-32768)), f32(32768))
    s.scale = (f32(0.5) * s.base) * (s.stretch + np.sqrt(f32(1) + s.stretch * s.stretch))


@inline
def _dither(t: int) -> f32:
    """A noise too faint to cost bits, which keeps every state out of the subnormal numbers in silence."""
    return f32(((t * t * 238516657) >> 20) & 255) * f32(2**-13) - f32(2**-6)


@inline
def learn(s: Record, shared: Record, t: int, value: f32, step: f32) -> None:
    sample = value + _dither(t)
    error, short_error = sample - s.linear, sample - s.short_linear
    power = error * error + POWER_FLOOR
    residual = error + s.main.weights[-1] * s.now

    # Trusting an error by the local deviation to the power -1.5 lets the memory be short.
    variance = (f32(0.6) * s.recent + f32(0.4) * power) + f32(0.2) * (step * step)
    deviation = np.sqrt(variance)
    s.trust = deviation * np.sqrt(deviation)

    errors = load(s.errors)
    echo_gain = shared.echo_rate * (error - s.echo) / ((s.slow + s.medium) + power)
    store(s.echo_weights, min(max(load(s.echo_weights) + errors * echo_gain, -1), 1))
    store(s.errors, push(errors, error))
    store(s.samples, push(load(s.samples), sample))

    per_base = f32(1) / s.base
    difference = (s.short_linear - s.linear) * per_base
    s.agreement += f32(0.02) * ((difference * (error * per_base) + POWER_FLOOR) - s.agreement)
    s.disagreement += f32(0.02) * ((difference * difference + f32(0.01)) - s.disagreement)
    s.recent += f32(0.25) * (power - s.recent)
    s.fast += f32(0.5) * (power - s.fast)
    s.medium += f32(0.1) * (power - s.medium)
    s.slow += f32(0.02) * (power - s.slow)
    s.level += f32(0.02) * ((sample * sample + POWER_FLOOR) - s.level)
    pitch_miss, miss = residual - s.now, sample - s.mean
    s.pitch_error += f32(0.1) * ((pitch_miss * pitch_miss + POWER_FLOOR) - s.pitch_error)
    s.surprise += f32(0.1) * ((miss * miss + POWER_FLOOR) - s.surprise)
    pitch.remember(s.pitch, t, residual, sample, s.fast, shared.pitch_decay)

    # The linear units come last: the work above fills the time that `trust` takes to work out.
    rls.correct(s.main, t, error, s.trust, shared.forget)
    rls.correct(s.short, t, short_error, s.trust, shared.short_forget)
    weights = load(s.main.weights)
    for i in range(len(AVERAGE_RATES)):
        average = row(s.averages, i)
        store_row(s.averages, i, average + (weights - average) * AVERAGE_RATES[i])
