"""Finding the pauses: tiles that are far under the speaker, where nothing stands out of the steady background.

Nothing here asks what is speech. Whatever rises above the background in a few bands keeps its waveform.
"""

from typing import NamedTuple

import numpy as np

from rnnadpcm.format.tiles import Flags
from rnnadpcm.runtime.arrays import Doubles, Floats

CHUNK = 8
"""Tiles whose mean power is one look at the background."""
STEADY_CHUNKS = 5
"""The background is what lasts through this many chunks on either side."""
PEAK_RATIO = 10
"""A band's background is at most this many times that two bands off, so that a steady tone stands out."""
TOP_BANDS = 3
LONE_TILES = 50
LONE_LEVEL = 1e-2
"""This far from anything that stands out, the speaker's level is taken to be at least so much of full scale."""
SHORTEST_PAUSE = 4
"""In tiles. A shorter one saves less than its edges cost."""


class PauseRule(NamedTuple):
    """Depths are in dB under the speaker's level at the default quality, and follow the steps at any other."""

    loud_db: float = 28
    """Anything louder is coded, steady or not."""
    faint_db: float = 58
    """Anything fainter is left to the envelope, steady or not."""
    stands_out_db: float = 8
    before: int = 1
    after: int = 2
    """Tiles that are coded on each side of those that must be."""


RULE = PauseRule()


def _running(reduce: np.ufunc, values: Floats, reach: int) -> Floats:
    result = values.copy()
    for lag in range(1, reach + 1):
        reduce(result[lag:], values[:-lag], out=result[lag:])
        reduce(result[:-lag], values[lag:], out=result[:-lag])
    return result


def _widened(flags: Flags, before: int, after: int) -> Flags:
    return np.convolve(flags, np.ones(before + after + 1))[before : before + len(flags)] > 0


def background_of(powers: Floats) -> Floats:
    """The steady part of each tile's powers."""
    starts = np.arange(0, len(powers), CHUNK)
    means = np.add.reduceat(powers, starts) / np.diff(starts, append=len(powers))[:, None]
    steady = _running(np.maximum, _running(np.minimum, means.astype(np.float32), STEADY_CHUNKS), STEADY_CHUNKS)
    bands = np.arange(powers.shape[1])
    around = np.maximum(steady.take(bands - 2, axis=1, mode="clip"), steady.take(bands + 2, axis=1, mode="clip"))
    background: Floats = np.minimum(steady, PEAK_RATIO * around).repeat(CHUNK, axis=0)[: len(powers)]
    return background


class PauseFinder:
    def __init__(self, powers: Floats, widths: Doubles, levels: Doubles, full_scale: float) -> None:
        """`widths` are the bands' shares of the spectrum. `levels` and `full_scale` are powers."""
        self._smoothed = _running(np.add, powers, 1) / 3
        self._background = background_of(powers)
        self._loudness = np.einsum("tb,b->t", powers, widths)
        self._levels, self._lone_levels = levels, np.maximum(levels, LONE_LEVEL * full_scale)

    def needed_tiles(self, coarser: float) -> Flags:
        """Those that keep their waveform, when steps are `coarser` by so many octaves than the default's."""
        faint, loud = (4.0**coarser * 10 ** (-depth / 10) for depth in (RULE.faint_db, RULE.loud_db))
        ratios = self._smoothed / (self._background + faint * self._levels[:, None])
        stands_out = np.sort(ratios)[:, -TOP_BANDS:].mean(axis=1) > 10 ** (RULE.stands_out_db / 10)
        levels = np.where(_widened(stands_out, LONE_TILES, LONE_TILES), self._levels, self._lone_levels)
        needed = _widened(stands_out | (self._loudness > loud * levels), RULE.before, RULE.after)
        gaps = ~_widened(needed, 0, SHORTEST_PAUSE - 1)
        return ~_widened(gaps, SHORTEST_PAUSE - 1, 0)
