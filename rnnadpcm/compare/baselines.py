"""The list of the predictors that `compare` knows by name."""

from collections.abc import Iterator
from contextlib import contextmanager

from rnnadpcm.compare.own_predictor import OwnPredictor
from rnnadpcm.compare.predictors.linear import Baseline
from rnnadpcm.compare.predictors.lms18.architecture import LMS18
from rnnadpcm.compare.predictors.rls18.architecture import RLS18
from rnnadpcm.encoder.waveform.search import search_kernel
from rnnadpcm.format.model import MODEL_NAMES, Model, ModelChoice, choose_model, read_model
from rnnadpcm.format.replay import replay_kernel

BASELINES: dict[str, Baseline] = {"lms18": LMS18, "rls18": RLS18}
PREDICTOR_NAMES = ("rnn", "paper", *BASELINES)
KERNELS = [
    loop(model.architecture.predictor) for model in BASELINES.values() for loop in (search_kernel, replay_kernel)
]


PredictorChoice = ModelChoice | OwnPredictor


def load_predictor(name: str) -> PredictorChoice:
    """What a word of the command line stands for. Nothing else ever runs a Python file."""
    if name in (*PREDICTOR_NAMES, *MODEL_NAMES):
        return name
    return OwnPredictor(name) if name.lower().endswith(".py") else read_model(name)


def choose_predictor(choice: ModelChoice, rate: int, quick: bool = False) -> Model:
    """As `choose_model`, with the baselines' names as well."""
    return BASELINES[choice] if isinstance(choice, str) and choice in BASELINES else choose_model(choice, rate, quick)


@contextmanager
def running(choice: PredictorChoice, rate: int, quick: bool = False) -> Iterator[Model]:
    if isinstance(choice, OwnPredictor):
        with choice.running() as model:
            yield model
    else:
        yield choose_predictor(choice, rate, quick)
