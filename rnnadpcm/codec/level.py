"""The level of the speaker, against which the noise is planned.

It stays put through ordinary speech, which is cheapest, yet follows a much quieter or louder speaker at once.
A click does not move it, and it does not sink in a pause.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rnnadpcm.codec.engine import Doubles, Floats
from rnnadpcm.settings import Tune

SEGMENTS_A_SECOND = 12.5
WINDOW = 25
"""Segments in each of the two windows that are consulted: the one before a moment, and the one after."""
CLICK_SEGMENTS = 2
LIVELY = 4
"""A window holds speech if its upper quartile is this many times its lowest tenth."""
SLACK = {"perceptual": 6, "snr": 40}
"""The level is left alone while it is within this factor of the quieter window. SNR gains most from a steady one."""
DRIFT = {"perceptual": 0.015, "snr": 0.002}
"""How far it moves towards the windows' mean in a segment."""


class LevelTracker:
    """Follows one channel through consecutive blocks."""

    def __init__(self, rate: int, tune: Tune) -> None:
        self._slack, self._drift = SLACK[tune], DRIFT[tune]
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
        floors = (np.minimum(means[:count], means[-count:]) / self._slack).tolist()

        level, levels = self._level or float(means.mean()) or float(powers.mean()), []
        for floor, behind, ahead in zip(floors, speech[:count], speech[-count:], strict=True):
            if max(behind, ahead) < math.inf:
                level += self._drift * (min((behind + ahead) / 2, self._slack * level) - level)
            level = max(min(level, self._slack * behind, self._slack * ahead), floor)
            levels.append(level)
        self._before, self._level = known[1 - WINDOW :], level
        return np.array(levels)
