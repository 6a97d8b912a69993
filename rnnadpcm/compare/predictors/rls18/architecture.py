"""The memory and the constants of `rls18`."""

import numpy as np

from rnnadpcm.compare.predictors.linear import IDENTITY, LANES, SNAPSHOT, baseline
from rnnadpcm.format.predictors.architecture import Predictor
from rnnadpcm.format.predictors.parts.memory import RLS_START, SPREAD_CONSTANTS, rls_memory
from rnnadpcm.runtime.arrays import floats

_PREDICTOR = Predictor(
    __package__,
    floats(SPREAD_CONSTANTS, "forget scale_weight error_weight step_weight"),
    np.dtype([("unit", rls_memory(LANES)), *floats([("spreads", 4)], "mean scale").descr], align=True),
    SNAPSHOT,
)
# Fitted by experiments/baselines.py, on the training set at 8 and 16 kHz.
RLS18 = baseline(
    _PREDICTOR,
    {"unit.inverse": RLS_START * IDENTITY, "unit.diagonal": RLS_START},
    forget=0.022,
    scale_weight=9.8,
    error_weight=0.5,
    step_weight=0.28,
)
