"""Holding a bit rate over every second, wherever it starts, without knowing what will be said next.

Each segment to come is sure of a reserve, and the rest of a second's bits are room for bursts. The coarseness is a
steady part, and a pressure that keeps a burst from spending the room faster than it is likely to last.
"""

from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.rate import COARSEST


class Pace(NamedTuple):
    """Fitted by experiments/live.py."""

    reserve: float
    """As a share of the mean."""
    burst_s: float
    """What is left of the room is spread over this long."""
    response_s: float
    """The pressure rises by an octave in this time, if a sample takes a bit too many."""
    usual_pressure: float
    """In octaves. The steady part moves until the pressure is this on average."""
    steadiness_s: float
    """It moves by an octave in this time, if the pressure is an octave off."""
    default_bits: float
    """With this many bits a sample, it starts as at the default quality."""


PACE = Pace(reserve=0.884, burst_s=0.25, response_s=0.023, usual_pressure=0.35, steadiness_s=3.3, default_bits=1.32)
OCTAVES_A_BIT = 1.2
"""About how much finer the steps can be for each further bit a sample."""
LEEWAY = -1.5, 0.5
"""The octaves by which the steady part may move. From further off it would be slow to return after noise or a tone."""
MOST_RESPONSE = 1.0
"""In octaves for each bit a sample, after one segment. More would overshoot."""


class Pacer:
    """Chooses each segment's coarseness, and says how many bits it may take."""

    def __init__(self, bits: float, segments: int, samples: int, least_bits: float, coarseness: float) -> None:
        """`bits` are for any `segments` in a row, of `samples` each. No segment is allowed under `least_bits`.

        `coarseness` is the default quality's.
        """
        self._segments, self._samples = segments, samples
        self._first = self._steady = coarseness + OCTAVES_A_BIT * (PACE.default_bits - bits / (segments * samples))
        self._pressure = 0.0
        self._reserve = max(PACE.reserve * bits / segments, least_bits)
        self._spare = self._room = bits - segments * self._reserve
        self._owed = 0.0
        self._excesses = np.zeros(segments - 1)
        """What the latest segments took beyond the reserve, newest first."""

    @property
    def allowed_bits(self) -> float:
        return self._reserve + self._room

    @property
    def coarseness(self) -> float:
        return self._steady + self._pressure

    def owe(self, bits: float) -> None:
        """Add to the next segment's cost, as far as half the room."""
        self._owed = min(bits, self._room / 2)
        self._room -= self._owed

    def spend(self, bits: float, steer: bool) -> None:
        """`steer` is false where the coarseness had no say in the cost, as in silence."""
        self._excesses[1:] = self._excesses[:-1]
        self._excesses[0], self._owed = bits + self._owed - self._reserve, 0
        self._room = self._spare - max(float(self._excesses.cumsum().max()), 0)
        too_many = (bits - self._reserve - self._room / (PACE.burst_s * self._segments)) / self._samples
        response = min(1 / (PACE.response_s * self._segments), MOST_RESPONSE)
        self._pressure = min(max(self._pressure + response * too_many, 0), COARSEST - self._steady)
        if steer:
            # A pause is cheap at any coarseness, so it says little about what speech can afford.
            heed = min(bits / self._reserve, 1) ** 2
            change = heed * (self._pressure - PACE.usual_pressure) / (PACE.steadiness_s * self._segments)
            self._steady = min(max(self._steady + change, self._first + LEEWAY[0]), self._first + LEEWAY[1])
