"""The sizes, weights and working memory of the network that predicts a band's level."""

import numpy as np

from rnnadpcm.runtime.arrays import floats

ABSENT = -1000.0
"""Stands for a level that does not exist."""
LOWEST_LEVEL, HIGHEST_LEVEL = -24.0, 48.0
BORDER = 2
"""Absent rows and columns on each side of a table of levels."""
MAX_BANDS = 64

LEVEL_INPUTS, FIRST_UNITS, SECOND_UNITS = 24, 32, 16
LEVEL_WEIGHTS = np.dtype(
    [
        ("first", "f4", (LEVEL_INPUTS, FIRST_UNITS)),
        ("first_biases", "f4", FIRST_UNITS),
        ("second", "f4", (FIRST_UNITS, SECOND_UNITS)),
        ("second_biases", "f4", SECOND_UNITS),
        ("output", "f4", (2, SECOND_UNITS)),
        ("output_biases", "f4", 2),
    ],
    align=True,
)
LEVEL_MEMORY = floats(
    [("first", FIRST_UNITS), ("usual", MAX_BANDS), ("background", MAX_BANDS), ("inputs", LEVEL_INPUTS)], "spacing"
)
"""`usual` is each band's running mean outside pauses, and `background` its level in the latest pause."""
LEVEL_ROW = np.dtype(
    [("inputs", "f4", LEVEL_INPUTS), ("paused", "f4"), ("anchor", "f4"), ("index", "f4")],
    align=True,
)
"""What training keeps of a cell."""
