"""The records of the paper's network and of its two linear rivals, which share one estimate of the scale."""

import numpy as np

from rnnadpcm.records import Field, Predictor, floats, rls_record

SPREAD_CONSTANTS: list[Field] = [("spread_rates", 4), ("spread_shares", 4), ("step_share", ())]
LINEAR_LANES = 32
"""The 18 taps of a linear predictor, padded with zeros to a power of two."""

PAPER = Predictor(
    "paper",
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

_LINEAR_NOTE = floats([("taps", LINEAR_LANES)])
LMS18 = Predictor(
    "lms18",
    floats(SPREAD_CONSTANTS, "rate leak level_rate damping noise_damping"),
    floats([("weights", LINEAR_LANES), ("samples", LINEAR_LANES), ("spreads", 4)], "level mean scale"),
    _LINEAR_NOTE,
)
RLS18 = Predictor(
    "rls18",
    floats(SPREAD_CONSTANTS, "forget scale_doubt error_doubt step_doubt"),
    np.dtype([("unit", rls_record(LINEAR_LANES)), *floats([("spreads", 4)], "mean scale").descr], align=True),
    _LINEAR_NOTE,
)
