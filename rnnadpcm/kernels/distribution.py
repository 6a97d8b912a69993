"""The distribution of a sample about its predicted mean, in units of the predicted scale.

It is the logistic distribution with exp(z) replaced by grow(z / 16)^16. That gives heavier tails, and both the
CDF and its inverse need only square roots. Functions here work on numbers and on lanes.
"""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.kernels.lanes import Vector, inline, magnitude, root, where_less


@inline
def grow(x: Vector) -> Vector:
    """A stand-in for exp(x) that is exact on every machine."""
    return x + root(f32(1) + x * x)


@inline
def tail(z: Vector) -> Vector:
    """The probability of lying above z. In float32, z must be under 1000."""
    odds = grow(magnitude(z) * f32(1 / 16))
    for _ in range(4):
        odds = odds * odds
    beyond = f32(1) / (f32(1) + odds)
    return where_less(z, 0, f32(1) - beyond, beyond)


@inline
def quantile(below: float, above: float) -> float:
    """The z that splits the probability in this ratio."""
    odds = np.sqrt(np.sqrt(np.sqrt(np.sqrt(below / above))))
    z: float = 8 * (odds - 1 / odds)
    return z


@inline
def scores(low: Vector, high: Vector) -> tuple[Vector, Vector]:
    """How the log of a cell's probability rises with the mean and with the log of the scale."""
    centre = min(max((low + high) * f32(0.5), -16), 16)
    half = min(max((high - low) * f32(0.5), f32(1 / 16)), 16)
    distance = magnitude(centre)
    near, far = tail(distance - half), tail(distance + half)
    pull = (f32(1) - near) - far
    density = near * (f32(1) - near) + far * (f32(1) - far)
    return where_less(centre, 0, f32(0) - pull, pull), distance * pull - half * density / (near - far)
