"""The memory that Python and the coding loops share. Nothing here imports Numba."""

import numpy as np

BATCH = 16
"""Samples whose indices become final, and are learned from, together."""
DELAY = 32
"""Samples between the end of a batch and its becoming final. All paths of the search share what is learned so late."""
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
    [("kind", "i8"), ("segment_size", "i8"), ("unit", "f8"), ("exact_up_to", "f8"), ("checks", "i8", 2)]
)
"""Where the step is at most `exact_up_to`, values are multiples of `unit`. Without a trellis, `checks` are 0."""

STRAND = np.dtype(
    [
        *((name, "i8") for name in ("number", "origin", "start", "stop", "end", "register", "segment", "segment_end")),
        ("step", "f4"),
    ],
    align=True,
)
"""A stretch of a channel, from `origin` on, that has a predictor and a range coder of its own.

A loop codes its samples from `start` to `stop`, and then idles until `end` so that the last batches are scored.
`register` is its trellis's state.
"""

TURN = np.dtype([*((name, "u8") for name in ("path", "strand", "slot")), ("t", "i8"), ("step", "f4"), ("value", "f4")])
"""One path's part in sample `t` of its strand: where its three records are, the step and, once chosen, the value."""

CODER = np.dtype([("low", "u8"), ("range", "u8"), ("position", "i8"), ("guess", "f8")], align=True)

FINAL_BATCH = np.dtype([("slots", "u8", BATCH), ("scores", "f4", (2, BATCH)), ("pending", "f4", 32)], align=True)
"""Where a batch's snapshots are, its scores, and the smoother's unfinished sums."""

REMAINDER_JOB = np.dtype(
    [(name, "i8") for name in ("native_unit", "native_precision", "largest", "unit", "precision")]
    + [(name, "?") for name in ("reading", "misses", "prefer_cells", "failed")],
    align=True,
)
"""The samples' own system of numbers with its highest rank, and the one in use. Without `misses` nothing is coded."""
