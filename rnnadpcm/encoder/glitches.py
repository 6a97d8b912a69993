"""Finding glitches. A channel is scaled by its peak, so one wild sample would leave no precision for the others."""

import numpy as np

from rnnadpcm.format.glitches import GLITCH, NO_GLITCHES, Glitches
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import Samples

TESTS = ((1024, 1 << 16), (64, 1 << 8), (8, 1 << 5))
"""A channel has glitches if its peak is so many times all but so many of its samples. The more samples, the higher the
ratio, since they might be the start of a word. Within full scale they probably are, and only the last test applies."""
KEPT_RATIO = 16
"""What is this far above the rest is then taken out."""


def remove_glitches(block: Samples) -> tuple[Samples, list[Glitches]]:
    """The block with each glitch replaced by the last sound sample, and each channel's glitches."""
    found = [_find(column) for column in block.T]
    if any(map(len, found)):
        block = block.copy()
        for column, glitches in zip(block.T, found, strict=True):
            sound = np.delete(np.arange(len(column)), glitches["frame"])
            column[glitches["frame"]] = column[sound[np.maximum(np.searchsorted(sound, glitches["frame"]) - 1, 0)]]
    return block, found


def _find(samples: Floats) -> Glitches:
    sizes = np.abs(samples)
    peak = float(sizes.max(initial=0))
    for most, ratio in TESTS if peak > 1 else TESTS[-1:]:
        if np.count_nonzero(sizes > peak / ratio) <= most <= len(sizes) // 4:
            rest = float(np.partition(sizes, -most - 1)[-most - 1])
            if rest >= np.finfo(np.float32).tiny:
                places = np.flatnonzero(sizes > np.float64(KEPT_RATIO * rest))
                return np.array(list(zip(places, samples[places], strict=True)), GLITCH)
    return NO_GLITCHES
