"""The noise plan of a live channel, from the past alone."""

import functools
from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.rate import coarseness_for
from rnnadpcm.encoder.waveform import noise_plan
from rnnadpcm.encoder.waveform.level import PERIODS_A_SECOND, LevelTracker
from rnnadpcm.encoder.waveform.noise_plan import Masking, NoisePlan
from rnnadpcm.format.model import WIDE_FROM_HZ
from rnnadpcm.runtime.arrays import Doubles, Floats
from rnnadpcm.settings import DEFAULT_QUALITY, Tune


class Foresight(NamedTuple):
    """How a segment is looked at. Fitted by experiments/live.py."""

    masking: Masking
    past_ms: float
    """The window covers the segment and this much before it."""
    fall: float
    """The share of the window over which it closes. It cannot reach past the segment's end."""
    loyalty: float
    """How much further than half way to the next rung the plan must be before the step changes, which costs bits."""
    slack: float
    drift: float
    """The level tracker's. It sees only the past, so it must be quicker than a file's."""
    headroom: float
    """The level is taken to be at least the window's power over this, since the tracker is late for a new speaker."""
    coarseness: float
    """At the default quality."""


NARROW = Foresight(
    Masking(0.644, 0.603, 0.011, 0.093, -61.78, 0.867, (-4.1, -7.1, -5.8, 0.7, 3.0, 6.2, 5.4)),
    past_ms=5.67,
    fall=0.186,
    loyalty=0.194,
    slack=4.6,
    drift=0.062,
    headroom=8.436,
    coarseness=-2.4,
)
WIDE = Foresight(
    Masking(0.658, 0.683, 0.012, 0.023, -67.462, 0.928, (-10.5, -11.2, -9.7, -2.4, -0.6, 2.6, 5.2)),
    past_ms=4.999,
    fall=0.17,
    loyalty=0.142,
    slack=5.135,
    drift=0.059,
    headroom=6.222,
    coarseness=-2.552,
)
EXPECTED_LEVEL = 10 ** (-35 / 10)
"""The power of a rather quiet speaker."""
FAINTEST_BACKGROUND = 2.0**-15
"""Audio that opens with a lower peak is on a scale of its own, and nothing is expected of it."""
_NOTHING: Floats = np.zeros(0, np.float32)
_LEAST_LEVEL = 1e-90
"""Under the square of the least float32."""


def foresight_at(rate: int) -> Foresight:
    return WIDE if rate >= WIDE_FROM_HZ else NARROW


def live_coarseness(quality: float, tune: Tune, rate: int) -> float:
    """The qualities lie as far apart as a file's."""
    as_for_files = coarseness_for(quality, tune, rate)
    if tune == "snr":
        return as_for_files
    return as_for_files - coarseness_for(DEFAULT_QUALITY, tune, rate) + foresight_at(rate).coarseness


@functools.lru_cache(8)
def _window(size: int, fall: float) -> Doubles:
    falling = max(round(size * fall), 1)
    rising = np.hanning(2 * (size - falling) + 2)[1 : size - falling + 1]
    window = np.concatenate([np.sqrt(rising), np.hanning(2 * falling + 2)[falling + 1 : -1]])
    scaled: Doubles = window / np.sqrt((window * window).sum() * (size // 2 + 1))
    return scaled


class Planner:
    """Follows one channel through all its segments."""

    def __init__(self, rate: int, segment_size: int, tune: Tune) -> None:
        self._rate, self._tune, self._foresight = rate, tune, foresight_at(rate)
        self._segment_size = segment_size
        size = round(segment_size + self._foresight.past_ms * rate / 1000) // 2 * 2
        self._window = _window(size, self._foresight.fall)
        self._past = np.zeros(len(self._window))
        self._tracker, self._level = LevelTracker(rate, tune, self._foresight.slack, self._foresight.drift), 0.0
        self._untracked: list[Floats] = []
        self._tracked_together = max(round(rate / PERIODS_A_SECOND / segment_size), 1)

    def plan(self, samples: Floats) -> NoisePlan:
        """For the next segment, with steps on the samples' own scale."""
        self._past = np.concatenate([self._past, samples])[-len(self._window) :]
        self._untracked.append(samples)
        if len(self._untracked) == self._tracked_together:
            stretch = np.concatenate(self._untracked)
            if not self._level and np.abs(stretch).max() >= FAINTEST_BACKGROUND:
                self._tracker.expect(EXPECTED_LEVEL)
            self._level = self._tracker.follow(stretch, _NOTHING)[-1]
            self._untracked.clear()
        windowed = (self._past - self._past.sum() / len(self._past)) * self._window
        power = float(np.add.reduce(windowed * windowed)) * (len(windowed) // 2 + 1)
        levels = np.array([max(self._level, power / self._foresight.headroom, _LEAST_LEVEL)])
        if self._tune == "snr":
            return noise_plan.white_plan(self._rate, levels)
        spectra = np.fft.rfft(windowed)[None]
        return noise_plan.plan_from_spectra(spectra, self._rate, self._segment_size, levels, self._foresight.masking)
