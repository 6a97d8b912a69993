"""The level of the speaker, against which the noise is planned.

It stays put through ordinary speech, which is cheapest, yet follows a much quieter or louder speaker at once.
A click does not move it, and it does not sink in a pause.
"""

import math

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.encoder.neighbours import mirrored, windows_of
from rnnadpcm.runtime.arrays import F4, F8, Doubles, Floats
from rnnadpcm.runtime.loader import Kernel
from rnnadpcm.settings import Tune

_FIND_VARIANCES = Kernel("rnnadpcm.encoder.kernels.variances", "find_variances", (F4, F8))
PERIODS_A_SECOND = 12.5
"""The level is followed in periods of 80 ms."""
WINDOW = 25
"""Periods in each of the two windows that are consulted: the one before a moment, and the one after."""
CLICK_PERIODS = 2
LIVELY = 4
"""A window holds speech if its top fifth is this many times its lowest tenth, and it swings up and down."""
SLACK = {"perceptual": 8, "snr": 40}
"""The level is left alone while it is within this factor of the quieter window. SNR gains most from a steady one."""
DRIFT = {"perceptual": 0.015, "snr": 0.002}
"""How far it moves towards the windows' mean in a period."""
NEW_SPEAKER = 60
"""Speech this many times weaker than the level, or than the other window, is another speaker's."""
PAUSE_DEPTH = 3000
"""In a long pause the level returns to this many times the background, if it has ever been so high."""
TURN_REACH, TURN_PEAK = 12, 3.5
"""The level is at most this many times under the peaks that come on both sides, within so many periods."""
FAR_DB = 31
"""Sounds further than this under the talker are mostly the rustle between turns. A quiet speaker is nearer."""
FAR_LEVEL_DB = 7
"""Their level is raised towards this far under the talker's: they keep their waveform, but more coarsely."""
FAR_SLOPE = 2
"""It rises by so many dB for each dB past FAR_DB."""
FORGETTING_DB_A_SECOND = 0.2
BUSY_SHARE = 0.01
"""Under this share of the level, white noise at the usual steps leaves little to code."""
LEAST_BUSY, USUALLY_BUSY = 0.4, 0.75
"""Shares of the time. The second is the training speech's, whose rate so stays as it was."""


def look_ahead_frames(rate: int) -> int:
    return WINDOW * round(rate / PERIODS_A_SECOND)


class LevelTracker:
    """Follows one channel through consecutive blocks."""

    def __init__(self, rate: int, tune: Tune, slack: float | None = None, drift: float | None = None) -> None:
        self._period = round(rate / PERIODS_A_SECOND)
        self._slack, self._drift = slack or SLACK[tune], drift or DRIFT[tune]
        self._before: Doubles = np.zeros(0)
        self._level = self._highest = 0.0
        self._paused = 0

    def expect(self, level: float) -> None:
        """For a live stream: take what comes before the first speech for a long pause after speech at this level."""
        self._highest, self._paused = level, WINDOW

    def follow(self, samples: Floats, following: Floats) -> Doubles:
        """The level, as a power, at evenly spaced times through a block."""
        count, later = max(len(samples) // self._period, 1), min(len(following) // self._period, WINDOW)
        powers = _powers(samples, count, len(samples) // count)
        past = np.concatenate([self._before, powers])
        known = np.concatenate([past, _powers(following, later, self._period)])
        means, lively = _judge(mirrored(known, len(self._before) - WINDOW + 1, len(past) + WINDOW - 1))
        speech = np.where(lively, means, math.inf).tolist()
        quieter = np.minimum(np.minimum(means[:count], means[-count:]), powers).tolist()
        louder = np.maximum(means[:count], means[-count:]).tolist()

        self._before = past[1 - WINDOW :]
        self._level = self._level or float(means.mean()) or float(powers.mean())
        return self._adjust(np.array(list(map(self._move, quieter, louder, speech[:count], speech[-count:]))), powers)

    def _adjust(self, levels: Doubles, powers: Doubles) -> Doubles:
        """A block's levels, as they are used. `powers` are its own at the same times."""
        return levels

    def _move(self, quieter: float, louder: float, behind: float, ahead: float) -> float:
        """`behind` and `ahead` are the windows' powers, or infinite where they hold no speech.

        `quieter` and `louder` bound their powers, speech or not. The first takes in the period's own too.
        """
        level, speech = self._level, min(behind, ahead)
        self._paused = self._paused + 1 if speech == math.inf else 0
        if self._paused > WINDOW:
            level = max(level, min(PAUSE_DEPTH * quieter, self._highest))
        elif max(level, louder) > NEW_SPEAKER * speech:
            level = min(level, speech)
        elif max(behind, ahead) < math.inf:
            level += self._drift * ((behind + ahead) / 2 - level)
        self._level = max(min(level, self._slack * speech), quieter / self._slack)
        self._highest = max(self._highest, self._level)
        return self._level


class TalkerTracker(LevelTracker):
    """Also remembers the loudest speaker of late, and spends less on what is far under that talker."""

    _talker = 0.0

    def _adjust(self, levels: Doubles, powers: Doubles) -> Doubles:
        # A window that a short turn only partly fills would put the level too low.
        windows = windows_of(mirrored(powers, -TURN_REACH, len(powers) + TURN_REACH), TURN_REACH + 1)
        peaks = np.sort(windows)[:, -1 - CLICK_PERIODS]
        levels = np.maximum(levels, np.minimum(peaks[:-TURN_REACH], peaks[TURN_REACH:]) / TURN_PEAK)
        forgotten_db = FORGETTING_DB_A_SECOND * len(levels) / PERIODS_A_SECOND
        self._talker = max(self._talker * 10 ** (-forgotten_db / 10), float(levels.max()))
        if not self._talker:
            return levels
        past_db = -10 * np.log10(np.maximum(levels / self._talker, np.finfo(float).tiny)) - FAR_DB
        depths_db = np.maximum(FAR_DB - FAR_SLOPE * past_db, FAR_LEVEL_DB)
        return np.where(past_db > 0, self._talker * 10 ** (-depths_db / 10), levels)


class SteadyTracker(LevelTracker):
    """For SNR: one level for each speaker in a block, and a lower one where pauses make finer steps cheap."""

    def _adjust(self, levels: Doubles, powers: Doubles) -> Doubles:
        usual = np.sort(levels)[len(levels) // 2]
        busy = np.mean(powers > BUSY_SHARE * usual)
        steady = np.where((levels < NEW_SPEAKER * usual) & (usual < NEW_SPEAKER * levels), usual, levels)
        return steady * (max(float(busy), LEAST_BUSY) / USUALLY_BUSY) ** 2


def _powers(samples: Floats, count: int, size: int) -> Doubles:
    powers = np.empty(count)
    _FIND_VARIANCES(np.ascontiguousarray(samples[: count * size], F4), powers)
    return powers


def _judge(powers: Doubles) -> tuple[Doubles, NDArray[np.bool_]]:
    """Each window's mean power without its clicks, and whether it holds speech."""
    windows = windows_of(powers, WINDOW)
    ordered = np.sort(windows)
    low, high = ordered[:, WINDOW // 10], ordered[:, -5]
    loud = windows > high[:, None] / 2
    swings = (loud[:, 1:] != loud[:, :-1]).sum(axis=1)
    return np.minimum(ordered, ordered[:, -1 - CLICK_PERIODS, None]).mean(axis=1), (high > LIVELY * low) & (swings > 1)
