"""The strongest plain 18-tap linear predictor: recursive least squares, trusting quiet errors more than loud ones."""

import numpy as np

from rnnadpcm.compare.predictors.history import adapt, with_newest
from rnnadpcm.format.predictors.parts import rls, spread
from rnnadpcm.runtime.lanes import Record, inline, load, store, total

__all__ = ["LEARN", "PREDICT", "adapt"]


@inline
def predict(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    store(snapshot.taps, load(s.unit.weights))
    spread.announce(s, shared, total(load(s.unit.weights) * load(s.unit.inputs)))


@inline
def learn(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    value, step = turn.value, turn.step
    error = value - s.mean
    variance = shared.scale_weight * (s.scale * s.scale) + shared.error_weight * (error * error)
    deviation = np.sqrt(variance + shared.step_weight * (step * step))
    rls.correct(s.unit, error, deviation * np.sqrt(deviation))
    rls.move_on(s.unit, turn.t, with_newest(load(s.unit.inputs), value), shared.forget)
    spread.follow(s, shared, value, step)


PREDICT, LEARN = (predict,), (learn,)
