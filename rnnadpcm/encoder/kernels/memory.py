"""The search's sizes and working memory."""

import numpy as np

from rnnadpcm.format.kernels.memory import RING

MAX_WIDTH = 32
SHAPING_TAPS = 16
DEAD = np.float32(1e30)
"""The cost of an option that no path offers."""

BEAM = np.dtype(
    [
        ("errors", "f4", (MAX_WIDTH, SHAPING_TAPS)),
        *[(name, "f4", 2 * MAX_WIDTH) for name in ("values", "lows", "highs", "bids", "totals", "ranks")],
        ("indices", "i4", 2 * MAX_WIDTH),
        ("costs", "f4", MAX_WIDTH),
        ("ancestors", "i8", MAX_WIDTH),
        *[(name, "i8", MAX_WIDTH) for name in ("live", "free", "forking", "chosen")],
        ("parents", "i4", (RING, MAX_WIDTH)),
        ("taken", "i4", (RING, MAX_WIDTH)),
        ("predictions", "f4", (RING, MAX_WIDTH, 2)),
        *[(name, "i8") for name in ("number", "width", "count")],
        ("rate_weight", "f4"),
        ("cutoff", "f4"),
        ("padding", "f4", 8),
    ],
    align=True,
)
"""The search's working memory for the strand with this `number`. `count` of its `width` paths are `live`."""

MASKING = np.dtype([(name, "f8") for name in ("across_bands", "across_time", "bend", "loud_bias", "floor", "surplus")])
"""The numbers of a `noise_plan.Masking` at one rate."""
