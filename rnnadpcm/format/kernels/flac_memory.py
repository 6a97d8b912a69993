"""The fields of a FLAC plan (docs/format-flac.md), and the memory of the kernels that make and follow one."""

import numpy as np

MAX_BLOCK_SIZE = 65536
MAX_CHANNELS = 8
MAX_ORDER = 32
MAX_FIXED_ORDER = 4
MAX_PRECISION = 15
MAX_SHIFT = 15
WINDOWS = 3

SYNC, SYNC_BITS = 0x7FFC, 15
HEADER_WIDTHS = (1, 4, 4, 4, 4)
"""Of the first five fields, which follow the sync code. The depth's code has the reserved bit after it."""
NUMBER_LOW_BITS = 18
"""A frame's number has up to 36 bits, and a field only 30."""
LEFT_SIDE, SIDE_RIGHT, MID_SIDE = 8, 9, 10
CONSTANT, VERBATIM, FIXED, LPC = range(4)

VARIABLE, SIZE_CODE, RATE_CODE, ASSIGNMENT, DEPTH_CODE, NUMBER_HIGH, NUMBER_LOW, SIZE, RATE = range(9)
KIND, WASTED, FIXED_ORDER, LPC_ORDER, PRECISION, WINDOW, SHIFT = range(9, 16)
METHOD, PARTITION_ORDER, RICE, ESCAPED_WIDTH, COEFFICIENT = range(16, 21)
COEFFICIENT_CONTEXTS = 8
"""A coefficient's context is COEFFICIENT plus the length of the miss before it."""
CONTEXTS = COEFFICIENT + COEFFICIENT_CONTEXTS

SPARE_WORDS = 2
"""Zeros after the last word of bits, so that any position can be read or written with the word that follows it."""

WORK = np.dtype(
    [
        ("channels", "i8"), ("bits", "i8"), ("position", "i8"), ("limit", "i8"), ("frames", "i8"),
        ("field_count", "i8"), ("next_number", "i8"), ("last", "i8", CONTEXTS),
        ("coefficients", "i8", MAX_ORDER), ("guesses", "i8", MAX_ORDER), ("fitted", "f8", MAX_ORDER),
        ("correlations", "f8", MAX_ORDER + 4), ("window_sizes", "i8", WINDOWS),
    ],
    align=True,
)  # fmt: skip
"""`position` and `limit` count bits. `frames` counts the samples of each channel that are done."""

INTEGER_SCRATCH = 2 * MAX_BLOCK_SIZE
"""A subframe's signal, then its folded residual."""
FLOAT_SCRATCH = (WINDOWS + 1) * MAX_BLOCK_SIZE + MAX_ORDER + 4
"""Each window, then the windowed signal with zeros after it."""
