"""The smoother's sizes, weights and working memory."""

import functools

import numpy as np

from rnnadpcm.format.kernels.memory import (
    BATCH,
)
from rnnadpcm.runtime.arrays import floats

SMOOTHER_SIGNALS = 3
SMOOTHER_REACH = 2
"""Bins on either side whose powers the smoother sees."""
SMOOTHER_INPUTS = 2 + SMOOTHER_SIGNALS * (2 * SMOOTHER_REACH + 2)
SMOOTHER_UNITS = 16
SMOOTHER_WEIGHTS = np.dtype(
    [
        ("hidden", "f4", (SMOOTHER_UNITS, SMOOTHER_INPUTS)),
        ("biases", "f4", SMOOTHER_UNITS),
        ("output", "f4", (SMOOTHER_UNITS, SMOOTHER_SIGNALS)),
        ("offsets", "f4", SMOOTHER_SIGNALS),
    ],
    align=True,
)


@functools.cache
def smoother_memory(size: int) -> tuple[np.dtype[np.void], np.dtype[np.void]]:
    """The smoother's working memory and its tables, for windows of this size."""
    bins = size // 2 + 1
    rows = {"real": size, "imaginary": size, "spectra": 2 * SMOOTHER_SIGNALS * bins, "logs": SMOOTHER_SIGNALS * bins}
    rows["signals"] = SMOOTHER_SIGNALS * (BATCH + 1) * size // 2 // BATCH
    work = floats([(name, (count, BATCH)) for name, count in (rows | {"inputs": SMOOTHER_INPUTS}).items()])
    return work, np.dtype([("cosines", "f4", size), ("sines", "f4", size), ("reversed", "u4", size)], align=True)
