"""The paper's rival: an 18-tap linear predictor that learns by leaky, normalised LMS."""

from numpy import float32 as f32

from rnnadpcm.compare.predictors.history import adapt, with_newest
from rnnadpcm.format.predictors.parts import spread
from rnnadpcm.runtime.lanes import Record, inline, load, store, total

__all__ = ["LEARN", "PREDICT", "adapt"]


@inline
def predict(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    store(snapshot.taps, load(s.weights))
    spread.announce(s, shared, total(load(s.weights) * load(s.samples)))


@inline
def learn(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    value, step = turn.value, turn.step
    samples, weights = load(s.samples), load(s.weights)
    damping = shared.damping * s.level + shared.noise_damping * (s.scale * s.scale)
    pull = shared.rate * (value - s.mean) / (damping + total(samples * samples))
    store(s.weights, min(max(weights * (f32(1) - shared.leak) + samples * pull, -16), 16))
    store(s.samples, with_newest(samples, value))
    s.level += shared.level_rate * ((value * value + f32(1)) - s.level)
    spread.follow(s, shared, value, step)


PREDICT, LEARN = (predict,), (learn,)
