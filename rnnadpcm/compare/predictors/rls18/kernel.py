"""The strongest plain 18-tap linear predictor: recursive least squares, trusting quiet errors more than loud ones."""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.compare.predictors.history import adapt, with_newest
from rnnadpcm.format.predictors.parts import rls, spread
from rnnadpcm.runtime.lanes import Record, inline, load, store, total

__all__ = ["adapt", "learn", "predict", "prepare"]


@inline
def prepare(s: Record, shared: Record, snapshot: Record, t: int, step: f32) -> None:
    rls.present(s.unit, load(s.unit.inputs))
    store(snapshot.taps, load(s.unit.weights))


@inline
def predict(s: Record, shared: Record, snapshot: Record) -> None:
    spread.announce(s, shared, total(load(s.unit.weights) * load(s.unit.inputs)))


@inline
def learn(s: Record, shared: Record, t: int, value: f32, step: f32) -> None:
    error = value - s.mean
    variance = shared.scale_weight * (s.scale * s.scale) + shared.error_weight * (error * error)
    deviation = np.sqrt(variance + shared.step_weight * (step * step))
    rls.correct(s.unit, t, error, deviation * np.sqrt(deviation), shared.forget)
    store(s.unit.inputs, with_newest(load(s.unit.inputs), value))
    spread.follow(s, shared, value, step)
