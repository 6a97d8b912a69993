"""The list of the predictors that `compare` knows by name."""

from rnnadpcm.compare.predictors.linear import Baseline
from rnnadpcm.compare.predictors.lms18.architecture import LMS18
from rnnadpcm.compare.predictors.rls18.architecture import RLS18
from rnnadpcm.encoder.search import search_kernel
from rnnadpcm.format.model import Model, ModelChoice, choose_model
from rnnadpcm.format.replay import replay_kernel

BASELINES: dict[str, Baseline] = {"lms18": LMS18, "rls18": RLS18}
PREDICTOR_NAMES = ("rnn", "paper", *BASELINES)
KERNELS = [
    loop(model.architecture.predictor) for model in BASELINES.values() for loop in (search_kernel, replay_kernel)
]


def choose_predictor(choice: ModelChoice, rate: int) -> Model:
    """As `choose_model`, with the baselines' names as well."""
    return BASELINES[choice] if isinstance(choice, str) and choice in BASELINES else choose_model(choice, rate)
