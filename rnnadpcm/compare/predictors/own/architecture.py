"""The memory around a user's state."""

import functools

import numpy as np

from rnnadpcm.compare.predictors.linear import LANES, SNAPSHOT
from rnnadpcm.format.predictors.architecture import Predictor
from rnnadpcm.format.predictors.parts.memory import SPREAD_CONSTANTS
from rnnadpcm.runtime.arrays import CACHE_LINE, floats


@functools.cache
def own_predictor(size: int) -> Predictor:
    """With room for so many numbers. `function` and `fault` are addresses: of the user's code, and of its flag."""
    room = max(CACHE_LINE, 1 << (size - 1).bit_length())  # Few sizes, since each compiles the loops anew.
    fields = floats([("taps", LANES), ("spreads", 4)], "next mean scale").descr
    fields += [("numbers", "f8", (room,)), ("function", "u8"), ("fault", "u8"), ("unused", "u1", (CACHE_LINE - 16,))]
    return Predictor(__package__, floats(SPREAD_CONSTANTS), np.dtype(fields, align=True), SNAPSHOT)
