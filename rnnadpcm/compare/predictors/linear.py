"""What the linear baselines' architectures have in common."""

import numpy as np

from rnnadpcm.format.container import MIN_RATE
from rnnadpcm.format.model import Model, choose_model
from rnnadpcm.format.predictors.architecture import Architecture, Predictor
from rnnadpcm.format.predictors.parts.memory import SPREAD_BOUNDS, SPREAD_START
from rnnadpcm.runtime.arrays import floats

LANES = 32
"""The 18 taps, padded with zeros to a power of two."""
IDENTITY = np.eye(LANES)
SNAPSHOT = floats([("taps", LANES)])


class Baseline(Model):
    @property
    def builtin(self) -> bool:
        """Its streams do not carry it, so they pay the same container bytes as those of `rnn`."""
        return True


def baseline(predictor: Predictor, start: dict[str, object], **constants: float) -> Baseline:
    """A linear predictor with the scale estimate of `paper`."""
    bounds = (*SPREAD_BOUNDS, *((name, 0, np.inf) for name in constants))
    architecture = Architecture(0, predictor, bounds, (*SPREAD_START, *start.items()))
    return Baseline.from_parameters(architecture, {**choose_model("paper", MIN_RATE).parameters, **constants})
