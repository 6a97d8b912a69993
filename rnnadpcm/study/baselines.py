"""The two linear predictors, which serve only for comparison. No stream that leaves this process uses them."""

import numpy as np

from rnnadpcm import paper_records
from rnnadpcm.architectures import SPREAD_BOUNDS, SPREAD_START, Architecture
from rnnadpcm.io.container import MIN_RATE
from rnnadpcm.model import Model, choose_model
from rnnadpcm.options import ModelChoice
from rnnadpcm.records import RLS_START, Predictor


class Baseline(Model):
    @property
    def builtin(self) -> bool:
        """Its streams do not carry it, so they pay the same container bytes as those of `rnn`."""
        return True


def _baseline(predictor: Predictor, start: dict[str, object], **constants: float) -> Baseline:
    """A linear predictor with the scale estimate of `paper`."""
    bounds = (*SPREAD_BOUNDS, *((name, 0, np.inf) for name in constants))
    architecture = Architecture(0, predictor, bounds, (*SPREAD_START, *start.items()))
    return Baseline.from_parameters(architecture, {**choose_model("paper", MIN_RATE).parameters, **constants})


_IDENTITY = np.eye(paper_records.LINEAR_LANES)
# The constants give the highest SNR on the training set, at 2 bits a sample and at fixed rates.
BASELINES = {
    "lms18": _baseline(
        paper_records.LMS18,
        {"level": 10000, "weights": _IDENTITY[0]},
        rate=0.36,
        leak=1e-5,
        level_rate=0.004,
        damping=5.5,
        noise_damping=5.5,
    ),
    "rls18": _baseline(
        paper_records.RLS18,
        {"unit.inverse": RLS_START * _IDENTITY, "unit.diagonal": RLS_START},
        forget=0.022,
        scale_doubt=7,
        error_doubt=0.5,
        step_doubt=0.28,
    ),
}
PREDICTOR_NAMES = ("rnn", "paper", *BASELINES)


def choose_predictor(choice: ModelChoice, rate: int) -> Model:
    """As `choose_model`, with the baselines' names as well."""
    return BASELINES[choice] if isinstance(choice, str) and choice in BASELINES else choose_model(choice, rate)
