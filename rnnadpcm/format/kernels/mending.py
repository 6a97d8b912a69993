"""Between powers and levels, and from a band's levels to its gain and its noise."""

from numpy import float32 as f32

from rnnadpcm.format.kernels.levels_memory import LOWEST_LEVEL
from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.kernels.rows import lanes_from, store_from
from rnnadpcm.runtime.lanes import Array, Vector, clamp, floor, inline, kernel, log2, octave, two_to, where_less

IGNORED_CHANGE = f32(1 / 8)
"""So much of a change in level is left out, so that the network's own errors do not disturb a well-coded band."""
MOST_BOOST = f32(2)
"""Gain raises a band by at most this much, and noise makes up the rest."""
FILL_SHARE = f32(3 / 4)
"""Of the power that is then still lacking."""
_BEND = f32(11 / 32)
"""With this, a parabola follows log2 and its inverse across an octave to within 0.03 dB."""
_LEAST_POWER = f32(2**LOWEST_LEVEL)


@inline
def level_of(power: Vector) -> Vector:
    """About log2, from operations that are exact everywhere."""
    power = max(power, _LEAST_POWER)
    fraction = power / octave(power) - f32(1)
    return log2(octave(power)) + (fraction + _BEND * (fraction * (f32(1) - fraction)))


@inline
def power_of(level: Vector) -> Vector:
    fraction = level - floor(level)
    return (f32(1) + (fraction - _BEND * (fraction * (f32(1) - fraction)))) * two_to(floor(level))


@kernel
def levels_of(powers: Array, levels: Array) -> None:
    for n in range(0, len(powers), BATCH):
        store_from(levels, n, level_of(lanes_from(powers, n)))


@kernel
def mend(wanted: Array, decoded: Array, gains: Array, fills: Array) -> None:
    """For each cell, what makes the `wanted` level of the `decoded` one. Where that is absent, it is noise alone."""
    for n in range(0, len(wanted), BATCH):
        level, given = lanes_from(wanted, n), lanes_from(decoded, n)
        start = where_less(given, LOWEST_LEVEL * 2, level, given)
        change = level - start
        change = change - clamp(change, IGNORED_CHANGE)
        boost = min(change, MOST_BOOST)
        rest = max(power_of(start + change) - power_of(start + boost), 0) * FILL_SHARE
        store_from(gains, n, where_less(given, LOWEST_LEVEL * 2, 0, power_of(boost)))
        store_from(fills, n, where_less(given, LOWEST_LEVEL * 2, power_of(level), rest))
