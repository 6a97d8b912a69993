"""The strongest plain 18-tap linear predictor: recursive least squares, trusting quiet errors more than loud ones."""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.kernels.lanes import Record, inline, load, store, total
from rnnadpcm.kernels.predictors import rls, spread
from rnnadpcm.kernels.predictors.linear import adapt, with_newest

__all__ = ["adapt", "learn", "predict", "prepare"]


@inline
def prepare(s: Record, shared: Record, note: Record, t: int, step: f32) -> None:
    rls.present(s.unit, load(s.unit.inputs))
    store(note.taps, load(s.unit.weights))


@inline
def predict(s: Record, shared: Record, note: Record) -> None:
    spread.announce(s, shared, total(load(s.unit.weights) * load(s.unit.inputs)))


@inline
def learn(s: Record, shared: Record, t: int, value: f32, step: f32) -> None:
    error = value - s.mean
    variance = shared.scale_doubt * (s.scale * s.scale) + shared.error_doubt * (error * error)
    deviation = np.sqrt(variance + shared.step_doubt * (step * step))
    rls.correct(s.unit, t, error, deviation * np.sqrt(deviation), shared.forget)
    store(s.unit.inputs, with_newest(load(s.unit.inputs), value))
    spread.follow(s, shared, value, step)
