"""Finding the pauses: tiles that are far under the speaker, where nothing stands out of the steady background.

Nothing here asks what is speech. Whatever rises above the background in a few bands keeps its waveform.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rnnadpcm.format.tiles import Flags
from rnnadpcm.runtime.arrays import Doubles, Floats

CHUNK = 8
"""Tiles whose mean power is one look at the background."""
STEADY_CHUNKS, STEADY_RANK = 6, 2
"""The background is the third lowest of these on either side, so that a short dropout does not hide it."""
PEAK_RATIO = 10
"""A band's background is at most this many times that two bands off, so that a steady tone stands out."""
TOP_BANDS = 3
LONE_LEVEL = 1e-2
"""In a long pause the speaker's level is taken to be at least this share of full scale, for there may be no speaker."""
TILES_BEFORE, TILES_AFTER = 1, 2
"""Tiles that are coded on each side of those that must be, for soft onsets and decays."""
SHORTEST_PAUSE = 4
"""In tiles. A shorter one saves less than its edges cost."""


class PauseRule(NamedTuple):
    """Depths are in dB under the speaker's level at the default quality, and follow the steps at any other."""

    stands_out_db: float = 7
    """Over the background."""
    faint_db: float = 54
    """Anything fainter is left to the envelope, steady or not."""
    near_tiles: float = 20
    """Further than this from all that stands out, a pause is long."""
    near_db: float = 38
    long_db: float = 30
    """Anything louder is coded, steady or not: near what stands out, and in a long pause."""
    detailed_db: float = 55
    """Near what stands out, anything louder has levels for each tile."""


RULE = PauseRule()


def _widened(flags: Flags, before: int, after: int) -> Flags:
    return np.convolve(flags, np.ones(before + after + 1))[before : before + len(flags)] > 0


def background_of(powers: Floats) -> Floats:
    """The steady part of each tile's powers."""
    starts = np.arange(0, len(powers), CHUNK)
    means = np.add.reduceat(powers, starts) / np.diff(starts, append=len(powers))[:, None]
    around = np.pad(means.astype(np.float32), ((STEADY_CHUNKS, STEADY_CHUNKS), (0, 0)), "symmetric")
    steady = np.sort(sliding_window_view(around, 2 * STEADY_CHUNKS + 1, axis=0))[..., STEADY_RANK]
    bands = np.arange(powers.shape[1])
    around = np.maximum(steady.take(bands - 2, axis=1, mode="clip"), steady.take(bands + 2, axis=1, mode="clip"))
    background: Floats = np.minimum(steady, PEAK_RATIO * around).repeat(CHUNK, axis=0)[: len(powers)]
    return background


class PauseFinder:
    def __init__(self, powers: Floats, widths: Doubles, levels: Doubles, full_scale: float) -> None:
        """`widths` are the bands' shares of the spectrum. `levels` and `full_scale` are powers."""
        padded = np.pad(powers, ((1, 1), (0, 0)), "edge")
        self._smoothed = (padded[:-2] + powers + padded[2:]) / 3
        self._background = background_of(powers)
        self._loudness = np.einsum("tb,b->t", powers, widths)
        self._levels = levels
        self._lone_levels = np.maximum(levels, LONE_LEVEL * full_scale)

    def judge(self, coarser: float) -> tuple[Flags, Flags]:
        """The tiles that keep their waveform, and those that need levels of their own.

        The steps are `coarser` by so many octaves than the default's.
        """

        def under(levels: Doubles, depth_db: float) -> Doubles:
            threshold: Doubles = levels * 4.0**coarser * 10 ** (-depth_db / 10)
            return threshold

        ratios = self._smoothed / (self._background + under(self._levels, RULE.faint_db)[:, None])
        stands_out = np.sort(ratios)[:, -TOP_BANDS:].mean(axis=1) > 10 ** (RULE.stands_out_db / 10)
        near = _widened(stands_out, round(RULE.near_tiles), round(RULE.near_tiles))
        limits = np.where(near, under(self._levels, RULE.near_db), under(self._lone_levels, RULE.long_db))
        needed = _widened(stands_out | (self._loudness > limits), TILES_BEFORE, TILES_AFTER + SHORTEST_PAUSE - 1)
        detailed = near & (self._loudness > under(self._levels, RULE.detailed_db))
        return ~_widened(~needed, SHORTEST_PAUSE - 1, 0), detailed
