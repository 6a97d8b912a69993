"""The steps of `rnn_peaks`."""

from numpy import float32 as f32

from rnnadpcm.format.predictors.rnn import inputs
from rnnadpcm.format.predictors.rnn.network import adapt, predict
from rnnadpcm.format.predictors.rnn_peaks import peaks
from rnnadpcm.runtime.lanes import Record, inline

__all__ = ["adapt", "learn", "predict", "prepare"]


@inline
def prepare(s: Record, shared: Record, snapshot: Record, t: int, step: f32) -> None:
    residuals, samples, powers = peaks.one_period_ago(s.pitch, t)
    inputs.gather(s, shared, snapshot, step, residuals, samples, powers)


@inline
def learn(s: Record, shared: Record, t: int, value: f32, step: f32) -> None:
    sample = inputs.dithered(value, t)
    residual, power = inputs.follow(s, shared, sample, step)
    peaks.remember(s.pitch, t, residual, sample, power, shared.pitch_decay)
    inputs.correct_units(s, shared, t, sample)
