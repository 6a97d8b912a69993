"""The `paper` predictor's memory, and its parameters' bounds."""

from rnnadpcm.format.predictors.architecture import WEIGHT_LIMIT, Architecture, Predictor
from rnnadpcm.format.predictors.parts.memory import SPREAD_BOUNDS, SPREAD_CONSTANTS, SPREAD_START
from rnnadpcm.runtime.arrays import floats

_PREDICTOR = Predictor(
    __package__,
    floats(
        [*SPREAD_CONSTANTS, ("start_hidden", (3, 5)), ("start_output", 3)],
        "level_rate headroom spacing focus sharpness ridge output_rate hidden_rate damping noise_damping",
    ),
    floats(
        [("hidden", (3, 8)), ("history", 8), ("inputs", 8), ("output", 4), ("sums", 4), ("units", 4), ("spreads", 4)],
        "level full_scale guess mean scale",
    ),
    floats([("taps", 16)]),
)

PAPER = Architecture(
    3,
    _PREDICTOR,
    (
        *SPREAD_BOUNDS,
        ("level_rate", 2**-10, 2**-1),
        ("headroom", 2**-1, 2**5),
        ("spacing", 2**-4, 2),
        ("focus", 2**-2, 2**4),
        ("sharpness", 2**-4, 2**12),
        *((name, 2**-10, 4) for name in ("ridge", "output_rate", "hidden_rate", "damping", "noise_damping")),
        *((name, -WEIGHT_LIMIT, WEIGHT_LIMIT) for name in ("start_hidden", "start_output")),
    ),
    (*SPREAD_START, ("level", 10000)),
)
