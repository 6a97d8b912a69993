"""The distribution of a sample about its predicted mean, in units of the predicted scale.

It is the logistic distribution, with exp(z) replaced by the eighth power of a cubic, which is exact on every
machine. Functions here work on numbers and on lanes.
"""

import math

from numpy import float32 as f32

from rnnadpcm.runtime.lanes import Vector, each, floor, inline, join, log2, magnitude, where_less

LN_2 = f32(math.log(2))
HEAVY_TAIL = f32(1 / 17000)
"""About how the eighth power of the cubic falls short of exp(z): by this times z^4, in the logarithm."""


@inline
def tail(z: Vector) -> Vector:
    """The probability of lying above z."""
    x = min(magnitude(z), f32(100)) * f32(1 / 8)
    odds = (f32(1) + x) + (x * x) * (f32(1 / 2) + x * f32(1 / 6))
    for _ in range(3):
        odds = odds * odds
    beyond = f32(1) / (f32(1) + odds)
    return where_less(z, 0, f32(1) - beyond, beyond)


@inline
def quantile(below: f32, above: f32) -> f32:
    """About the z that splits the probability in this ratio. It is only a guess, which the counts then check."""
    rough = log2(join(below, above))
    # This cubic brings the rough logarithm within 0.001 of the true one, far quicker than a call of the platform's.
    fraction = rough - floor(rough)
    low, high = each(rough + fraction * (f32(1) - fraction) * (f32(0.4229) - f32(0.1592) * fraction))
    z = f32(low - high) * LN_2
    return z + z * abs(z) * (z * z) * HEAVY_TAIL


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
