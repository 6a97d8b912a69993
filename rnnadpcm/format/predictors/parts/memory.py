"""The memory of the shared parts."""

import numpy as np

from rnnadpcm.runtime.arrays import Field, floats

RLS_START = np.float32(0.05)


def rls_memory(taps: int) -> np.dtype[np.void]:
    """A recursive least-squares unit."""
    vectors = [(name, taps) for name in ("weights", "inputs", "direction", "change", "growth", "diagonal")]
    return floats([("inverse", (taps, taps)), *vectors], "novelty")


SPREAD_CONSTANTS: list[Field] = [("spread_rates", 4), ("spread_shares", 4), ("step_share", ())]
SPREAD_BOUNDS = tuple((name, 2**-10, 1) for name, _ in SPREAD_CONSTANTS)
SPREAD_START = (("spreads", 20), ("scale", 10))
