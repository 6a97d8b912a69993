"""The level of the speaker, against which the noise is planned.

It stays put through ordinary speech, which is cheapest, yet follows a much quieter or louder speaker at once.
A click does not move it, and it does not sink in a pause.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rnnadpcm.codec.engine import Doubles, Floats

SEGMENTS_A_SECOND = 12.5
WINDOW = 25
"""Segments in each of the two windows that are consulted: the one before a moment, and the one after."""
CLICK_SEGMENTS = 2
LIVELY = 4
"""A window holds speech if its upper quartile is this many times its lowest tenth."""
SLACK = 4
"""The level is left alone while it is within this factor of the quieter window."""
DRIFT = 0.02


class LevelTracker:
    """Follows one channel through consecutive blocks."""

    def __init__(self, rate: int) -> None:
        self._segment = round(rate / SEGMENTS_A_SECOND)
        self._before: Doubles = np.zeros(0)
        self._level = 0.0

    def follow(self, samples: Floats) -> Doubles:
        """The level, as a power, at evenly spaced times through the block."""
        count = max(len(samples) // self._segment, 1)
        powers = samples[: len(samples) // count * count].reshape(count, -1).var(axis=1, dtype=np.float64)
        known = np.concatenate([self._before, powers])
        mirrored = np.concatenate([known, known[::-1]])
        around = mirrored.take(np.arange(len(self._before) - WINDOW + 1, len(known) + WINDOW - 1), mode="wrap")
        windows = np.sort(sliding_window_view(around, WINDOW))
        means = np.minimum(windows, windows[:, -1 - CLICK_SEGMENTS, None]).mean(axis=1)
        lively = windows[:, 3 * WINDOW // 4] > LIVELY * windows[:, WINDOW // 10]
        speech = np.where(lively, means, math.inf).tolist()
        floors = (np.minimum(means[:count], means[-count:]) / SLACK).tolist()

        level, levels = self._level or float(means.mean()) or float(powers.mean()), []
        for floor, behind, ahead in zip(floors, speech[:count], speech[-count:], strict=True):
            if max(behind, ahead) < math.inf:
                level += DRIFT * (min((behind + ahead) / 2, SLACK * level) - level)
            level = max(min(level, SLACK * behind, SLACK * ahead), floor)
            levels.append(level)
        self._before, self._level = known[1 - WINDOW :], level
        return np.array(levels)
