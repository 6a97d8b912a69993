"""The search's sizes and working memory."""

import numpy as np

from rnnadpcm.format.kernels.memory import RING
from rnnadpcm.runtime.arrays import floats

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

PLAN_BANDS = 32
"""Twice the shaping filter's taps: it could not follow more."""
MASKING = floats(
    [("cosines", (PLAN_BANDS, 2 * SHAPING_TAPS)), ("inverse_shares", PLAN_BANDS), ("speech_shares", PLAN_BANDS)],
    "across_bands across_time bend loud_bias floor surplus",
)
"""A `noise_plan.Masking` at one rate. `cosines` lead from the bands' densities, with the tilt, to correlations.

A band has a share of the whole spectrum's width, and one of the width up to 8 kHz. Bands that are not used are zeros.
"""

COMMIT_EVERY = 128
"""Samples between the trellis's decisions. Its paths have nearly always met within so many."""
TRELLIS_SEGMENT = floats([("shaping", SHAPING_TAPS), ("whitening", SHAPING_TAPS)], "step coarse pull weight")
"""`coarse` is 0 where coding is exact. `pull` is the bits' share in the two squares that a point costs."""


def trellis_memory(states: int) -> np.dtype[np.void]:
    """Each state's branches, and the past errors and points of the best path into it."""
    paths = [("errors", (SHAPING_TAPS, states)), ("points", (2 * COMMIT_EVERY, states))]
    return floats([("halves", states), ("parities", (2, states)), *paths])
