"""The steps of `rnn`."""

from numpy import float32 as f32

from rnnadpcm.format.predictors.rnn import inputs, pitch
from rnnadpcm.format.predictors.rnn.network import adapt, predict
from rnnadpcm.runtime.lanes import Record, inline

__all__ = ["adapt", "learn", "predict", "prepare"]


@inline
def prepare(s: Record, shared: Record, snapshot: Record, t: int, step: f32) -> None:
    residuals, samples, powers = pitch.one_period_ago(s.pitch, t)
    inputs.gather(s, shared, snapshot, step, residuals, samples, powers)


@inline
def learn(s: Record, shared: Record, t: int, value: f32, step: f32) -> None:
    sample = inputs.dithered(value, t)
    residual, power = inputs.follow(s, shared, sample, step)
    pitch.remember(s.pitch, t, residual, sample, power, shared.pitch_decay)
    inputs.correct_units(s, shared, t, sample)
