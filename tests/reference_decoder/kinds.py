"""format-signal.md: the four kinds of predicted channel. Each reads its lists, and says what an index stands for.

Numbers here are Python floats, since step 3 of the loop is in float64.
"""

import math
from itertools import accumulate

import numpy as np

from .arithmetic import clamp, f32, tail
from .fields import known, require
from .range_decoder import signed

FIXED_RATE_NUMBERS = {
    2: [34, 124],
    3: [16, 49, 92, 168],
    4: [7, 22, 39, 58, 83, 115, 163, 254],
    5: [4, 11, 19, 28, 37, 48, 60, 73, 88, 105, 125, 150, 182, 225, 289, 416],
}
TRELLISES = {1: (19, 4), 2: (37, 8), 3: (67, 20), 4: (157, 86), 5: (333, 242)}


def unit_of(u):
    require(u <= 25, "unit")
    return 2.0 ** (u - 10)


def step_of(rung, fine, unit):
    """Eq. 4"""
    require(-20 <= rung <= 34, "rung")
    return f32(max(unit, (255 + fine) / 256 * (181 / 128 if rung % 2 else 1) * 2.0 ** (rung // 2)))


def nearest_multiple(mean, unit):
    return clamp(round(mean / unit), -(2**24), 2**24) * unit


class Kind:
    """A subclass sets `step`, a float32, and defines origin_and_gain."""

    levels = None
    strength = 0

    def step_at(self, t):
        return self.step

    def d(self, step, scale):
        return step

    def read_value(self, decoder, step, mean, scale):
        """Step 3 of the loop. Returns the sample's value, below and above."""
        mean, scale = float(mean), float(scale)
        origin, gain = self.origin_and_gain(float(step), mean, scale)
        lowest, highest = (0, len(self.levels) - 1) if self.levels else (-(2**25), 2**25)

        def level(k):
            return self.levels[k] if self.levels else k

        def edge(k):
            """Eq. 5"""
            if self.levels and k in (lowest, highest + 1):
                return -1e9 if k == lowest else 1e9
            return origin + gain * ((level(k - 1) + level(k)) * 0.5)

        def first(k):
            """Eq. 6"""
            return math.floor(tail((mean - edge(k)) * (1 / scale)) * (2**40 - 2**27 - 2)) + 2 * (k - lowest)

        k = self.read_index(decoder, first, lowest, highest)
        value = clamp(origin + gain * level(k), -65536, 65536)
        return f32(value), f32(edge(k) - mean), f32(edge(k + 1) - mean)

    def read_index(self, decoder, first, lowest, highest):
        return decoder.symbol(first, lowest, highest)


class Exact(Kind):
    def __init__(self, decoder, length):
        u, e = decoder.list(2)
        self.unit = unit_of(u)
        self.step = f32(self.unit * (2 * e - 1))
        require(self.step <= 2**18, "step")

    def origin_and_gain(self, step, mean, scale):
        return nearest_multiple(mean, self.unit), step


class ValueSet(Kind):
    def __init__(self, decoder, length):
        u, size, v = decoder.list(3)
        unit = unit_of(u)
        require(2 <= size <= length, "size of a value set")
        gaps = decoder.list(size - 1)
        integers = list(accumulate(gaps, initial=signed(v)))
        require(all(abs(n) <= 2**24 and abs(n * unit) <= 65536 for n in integers), "level")
        self.levels = [n * unit for n in integers]
        self.step = f32(min(gaps) * unit)

    def origin_and_gain(self, step, mean, scale):
        return 0.0, 1.0


class Lossy(Kind):
    trellis = register = 0

    def __init__(self, decoder, length):
        u, batches, both = decoder.list(3)
        self.trellis = (both - 1) // 256
        fine = both - 256 * self.trellis
        known(self.trellis <= 5, "trellis")
        self.unit = unit_of(u)
        require(batches <= 4096, "batches")
        self.segment = 16 * batches
        rungs = accumulate(signed(n) for n in decoder.list(math.ceil(length / self.segment)))
        self.steps = np.repeat([step_of(rung, fine, self.unit) for rung in rungs], self.segment)[:length]
        self.smoother, self.strength = (n - 1 for n in decoder.list(2))
        known(self.smoother <= 7, "smoother")
        require(self.strength <= 31, "strength")

    def step_at(self, t):
        return self.steps[t]

    def origin_and_gain(self, step, mean, scale):
        if self.trellis:
            return step / 2 if self.register % 2 and step > self.unit else 0.0, step
        return nearest_multiple(mean, self.unit) if step == self.unit else mean, step

    def read_index(self, decoder, first, lowest, highest):
        k = decoder.symbol(first, lowest, highest)
        if self.trellis:
            # Eq. 4a
            h0, h1 = TRELLISES[self.trellis]
            self.register = (self.register ^ (h0 if self.register % 2 else 0) ^ (h1 if k % 2 else 0)) // 2
        return k


class FixedRate(Kind):
    def __init__(self, decoder, length):
        spacing, self.bits = divmod(*decoder.list(1), 8)
        require(self.bits in FIXED_RATE_NUMBERS and spacing <= 128, "bits or spacing")
        positive = [n * (spacing or 32) / 1024 for n in FIXED_RATE_NUMBERS[self.bits]]
        self.levels = sorted(sign * level for level in positive for sign in (-1, 1))
        self.step = f32(2 * positive[0])

    def d(self, step, scale):
        return min(step * scale, f32(2**18))

    def origin_and_gain(self, step, mean, scale):
        return mean, scale

    def read_index(self, decoder, first, lowest, highest):
        return decoder.uniform(self.bits)


PREDICTED_KINDS = {2: Exact, 3: ValueSet, 4: Lossy, 5: FixedRate}
