"""The memory and the constants of `lms18`."""

from rnnadpcm.compare.predictors.linear import IDENTITY, LANES, SNAPSHOT, baseline
from rnnadpcm.format.predictors.architecture import Predictor
from rnnadpcm.format.predictors.parts.memory import SPREAD_CONSTANTS
from rnnadpcm.runtime.arrays import floats

_PREDICTOR = Predictor(
    __package__,
    floats(SPREAD_CONSTANTS, "rate leak level_rate damping noise_damping"),
    floats([("weights", LANES), ("samples", LANES), ("spreads", 4)], "level mean scale"),
    SNAPSHOT,
)
# Fitted by experiments/baselines.py, on the training set at 8 and 16 kHz.
LMS18 = baseline(
    _PREDICTOR,
    {"level": 10000, "weights": IDENTITY[0]},
    rate=0.36,
    leak=1e-5,
    level_rate=0.016,
    damping=5.5,
    noise_damping=5.5,
)
