"""Adam (Kingma and Ba, 2015), without its correction for the start, and with a step that falls to zero."""

from collections.abc import Callable

import numpy as np

from rnnadpcm.runtime.arrays import Floats


def descend(weights: Floats, next_slopes: Callable[[], Floats], steps: int, step_size: float) -> None:
    """Move the weights in place."""
    mean, power = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(steps):
        slopes = next_slopes()
        mean += 0.1 * (slopes - mean)
        power += 0.01 * (slopes * slopes - power)
        weights -= step_size * (1 - step / steps) * mean / (np.sqrt(power) + 1e-9)
