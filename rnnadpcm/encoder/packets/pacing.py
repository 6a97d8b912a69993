"""Holding a bit rate over every second, wherever it starts, without knowing what will be said next."""

import math
from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.rate import COARSEST, FINEST


class Pace(NamedTuple):
    """Fitted by experiments/live.py."""

    reserve: float
    """Every segment to come is sure of this share of the mean, so that no burst can starve it."""
    aim: float
    """The share of the rate that the steady coarseness seeks."""
    seconds: float
    """How slowly it does."""
    pressure: float
    """The octaves that are added as the second's bits run out."""
    sharpness: float
    """The power of the spent share by which they grow."""


PACE = Pace(0.6, 0.92, 1.0, 1.5, 3)
LEAST_SLOPE = 0.25
"""At low rates an octave of coarseness saves about this many bits a sample, and at high rates one."""


class Pacer:
    """Chooses each segment's coarseness, and says how many bits it may take."""

    def __init__(self, bits: float, segments: int, samples: int, least_bits: float, coarseness: float) -> None:
        """`bits` are for any `segments` in a row, of `samples` each. No segment is allowed under `least_bits`."""
        self._mean, self._samples, self._steady = bits / segments, samples, coarseness
        self._reserve = max(PACE.reserve * self._mean, least_bits)
        self._spare = self._room = bits - segments * self._reserve
        self._owed = 0.0
        self._excesses = np.zeros(max(segments - 1, 1))
        self._gain = 1 / (PACE.seconds * segments * samples * min(max(self._mean / samples / 2, LEAST_SLOPE), 1))

    @property
    def allowed_bits(self) -> float:
        return self._reserve + self._room

    @property
    def coarseness(self) -> float:
        spent = 1 - self._room / self._spare if self._spare else 1
        return self._steady + PACE.pressure * math.pow(max(spent, 0), PACE.sharpness)

    def owe(self, bits: float) -> None:
        """Add to the next segment's cost."""
        self._owed = min(bits, self._room)
        self._room -= self._owed

    def spend(self, bits: float, steer: bool) -> None:
        """`steer` is false where the coarseness had no say in the cost, as in silence."""
        self._excesses[1:] = self._excesses[:-1]
        self._excesses[0] = bits + self._owed - self._reserve
        self._owed = 0
        self._room = self._spare - max(float(self._excesses.cumsum().max()), 0)
        if steer:
            self._steady = min(max(self._steady + self._gain * (bits - PACE.aim * self._mean), FINEST), COARSEST)
