"""The memory layouts that Python and the kernels share. Nothing here imports Numba."""

import numpy as np

BATCH = 16
"""Samples whose decisions are settled, and learned from, together."""
DELAY = 32
"""Samples between the end of a batch and its final. Every path of the search shares what is learned so late."""
RING = 64
"""Samples whose snapshots are kept: at least BATCH + DELAY."""
INDEX_LIMIT = 1 << 25
"""No quantiser index is larger in magnitude."""
SAMPLE_LIMIT = 65536
"""No value that the predictor sees is larger in magnitude."""

UNIFORM, VALUE_SET, FIXED_RATE = range(3)
"""The kinds of quantiser."""
MEAN, SCALE, VALUE, LOW, HIGH, OWN_TERM, LATER_TERM = range(7)
"""The rows of a trace: each sample's prediction, its value, its cell's edges and the smoother's two terms."""
TRACE_ROWS = 7


QUANTIZER = np.dtype(
    [("kind", "i8"), ("segment_size", "i8"), ("unit", "f8"), ("exact_up_to", "f8"), ("rate_weight", "f4"),
     ("cutoff", "f4")],
    align=True,
)  # fmt: skip
"""Where the step is at most `exact_up_to`, values are multiples of `unit`. The last two fields steer the search."""

CODER = np.dtype([("low", "u8"), ("range", "u8"), ("position", "i8"), ("guess", "f8")], align=True)

FINAL_BATCH = np.dtype([("slots", "i8", BATCH), ("scores", "f4", (2, BATCH)), ("pending", "f4", 32)], align=True)
"""Where a batch's snapshots are, its scores, and the smoother's unfinished sums."""
