"""`rnn` with parts of its trained network switched off."""

import numpy as np

from rnnadpcm.compare.predictors.linear import Baseline
from rnnadpcm.format.model import ModelChoice, choose_model

LEARNING = ("hidden_rate", "gate_rate", "spread_rate", "bias_rate", "skip_rates")
_MEAN = ("gates", "mean_skip")
_SCALE = ("spread", "spread_skip")


def stages(rate: int) -> dict[str, ModelChoice]:
    """From the best plain linear predictor to the whole of `rnn`, one part at a time."""
    model = choose_model("rnn", rate)

    def without(*names: str) -> Baseline:
        zeros = {name: np.zeros_like(model.parameters[name]) for name in names}
        return Baseline.from_parameters(model.architecture, model.parameters | zeros)

    return {
        "`rls18`": "rls18",
        "RLS with soft pitch, and no network": without(*LEARNING, *_MEAN, *_SCALE),
        "and the network's scale": without(*LEARNING, *_MEAN),
        "and the network's mean": without(*LEARNING),
        "and online EM, which is `rnn`": "rnn",
    }
