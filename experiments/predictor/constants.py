"""Fitting a model's memories and learning rates, in closed loop."""

from collections.abc import Callable, Iterator

import numpy as np

from rnnadpcm.format.model import Model
from rnnadpcm.format.predictors.rnn.architecture import CONSTANT_BOUNDS, TUNING_BOUNDS
from rnnadpcm.runtime.arrays import Doubles

FACTOR = 1.4
MOST_MOVES = 6
LEAST_SAVING = 2e-4
"""In bits a sample. Less may be chance."""


def _directions(model: Model) -> Iterator[tuple[str, Doubles]]:
    """Each number alone, but the many of the taper in overlapping octaves of their taps."""
    for name, _, _ in (*CONSTANT_BOUNDS, *TUNING_BOUNDS):
        size = model.parameters[name].size
        rows = np.eye(size)
        if name == "echo_taper":
            octaves = np.log2(np.arange(size) + 1)
            rows = np.maximum(1 - np.abs(octaves - np.arange(0, octaves[-1] + 1, 2)[:, None]) / 2, 0)
        yield from ((name, row) for row in rows)


def tuned(model: Model, bits: Callable[[Model], float]) -> Model:
    """Move each constant in turn by FACTOR, for as long as that saves enough bits."""
    least = bits(model)
    for name, direction in _directions(model):
        for factor in FACTOR, 1 / FACTOR:
            before = least
            for _ in range(MOST_MOVES):
                moved = model.parameters | {name: model.parameters[name] * factor**direction}
                candidate = Model.from_parameters(model.architecture, moved)
                if (spent := bits(candidate)) > least - LEAST_SAVING:
                    break
                model, least = candidate, spent
            if least < before:
                break
    return model
