"""How a predictor describes itself to the rest of the codec."""

from typing import NamedTuple

import numpy as np


class Predictor(NamedTuple):
    """The package whose `kernel` module runs a predictor, and the three records that it works on."""

    package: str
    shared: np.dtype[np.void]
    """Constants and weights, common to all paths of the search."""
    state: np.dtype[np.void]
    """What each path remembers. It ends with the prediction: `mean` and `scale`."""
    snapshot: np.dtype[np.void]
    """What is kept of one prediction until its sample is final. Its `taps` are the smoother's."""


class Architecture(NamedTuple):
    code: int
    """Names it in a model file. Predictors that serve only for comparison have 0."""
    predictor: Predictor
    parameters: tuple[tuple[str, float, float], ...]
    """The fields of the shared record that a model sets, in file order, each with its lowest and highest value."""
    start: tuple[tuple[str, object], ...]
    """The fields of the state that do not start at zero. A dot reaches into a nested record."""
    fixed: tuple[tuple[str, object], ...] = ()
    """The fields of the shared record that are the same in all its models."""
    strands: int = 1
    """The stretches into which a long channel is cut. They are coded in step, which hides the CPU's waits."""


WEIGHT_LIMIT = 16
