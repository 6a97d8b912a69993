"""Finding the pauses: tiles that are far under the speaker, where nothing stands out of the steady background.

Nothing here asks what is speech. Whatever rises above the background in a few bands keeps its waveform.
"""

import functools
from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.bands.analysis import Bands, added_rows
from rnnadpcm.encoder.bands.tones import tones_in
from rnnadpcm.encoder.neighbours import mirrored, windows_of
from rnnadpcm.format.tiles import Flags
from rnnadpcm.runtime.arrays import F4, I8, Doubles, Floats
from rnnadpcm.runtime.loader import Kernel

_STAND_OUT = Kernel("rnnadpcm.encoder.kernels.background", "stand_out", (F4, F4, I8, F4, F4, F4))
CHUNK = 8
"""Tiles whose mean power is one look at the background."""
STEADY_CHUNKS = 6
"""The background is among the lowest of so many on either side."""
TONE_STRIDE = 3
"""One chunk in so many is searched for steady tones, such as hold music. Brief ones stand out anyway."""
TONE_RATIO = 40
"""Over the bins around it. Steady noise never comes near."""
TONE_STRENGTH = 250
"""The least sum of their ratios to the noise in bins of 6 Hz: about 10 dB over that in one of the ear's bands."""
LONE_LEVEL = 1e-2
"""In a long pause the speaker's level is taken to be at least this share of full scale, for there may be no speaker."""
FAINT_DEPTHS_DB, FAINT_FINER_DB = (28, 38, 42, 52), (0, 10, 10, 0)
"""A word 40 dB under the talker gets its coding error under the room's noise. Far fainter rustle is not worth that."""
TILES_BEFORE, TILES_AFTER = 1, 2
"""Tiles that are coded on each side of those that must be, for soft onsets and decays."""
DROWNED_OCTAVES, DROWNED_DB_AN_OCTAVE = 4.5, 25
"""Steps this much coarser than the default's leave nothing of the talker, and of fainter sounds a little sooner."""
LEAST_POWER = 1e-20
"""On the working scale. It keeps the ratios of silence finite."""
SHORTEST_PAUSE = 4
"""In tiles. A shorter one saves less than its edges cost."""


class PauseRule(NamedTuple):
    """Depths are in dB under the speaker's level at the default quality, and follow the steps at any other."""

    stands_out_db: float
    """Over the background."""
    faint_db: float
    """Anything fainter is left to the envelope, steady or not."""
    near_tiles: float
    """Further than this from all that stands out, a pause is long."""
    near_db: float
    long_db: float
    """Anything louder is coded, steady or not: near what stands out, and in a long pause."""
    detailed_db: float
    """Near what stands out, anything louder has levels for each tile."""


NARROW_RULE = PauseRule(7, 56, 18, 42, 30, 58)
WIDE_RULE = PauseRule(7, 60, 40, 48, 32, 65)
"""Calls are narrow-band, and mostly pauses. In a wide band the room is heard better, and pauses are a smaller part."""


def _widened(flags: Flags, before: int, after: int) -> Flags:
    return np.convolve(flags, np.ones(before + after + 1))[before : before + len(flags)] > 0


def _chunk_means(powers: Floats) -> Floats:
    """With those of the chunks that are consulted past each end."""
    starts = np.arange(0, len(powers), CHUNK)
    means = added_rows(powers, starts) / np.minimum(len(powers) - starts, CHUNK).astype(F4)[:, None]
    return mirrored(means, -STEADY_CHUNKS, len(means) + STEADY_CHUNKS)


def steady_tones(segments: Floats, tiles: int) -> Flags:
    """The tiles near to tones above 200 Hz. Lower ones are the mains' hum, which is background."""
    if len(segments) < CHUNK:
        return np.zeros(tiles, bool)
    starts = np.minimum(np.arange(0, tiles + CHUNK, TONE_STRIDE * CHUNK), len(segments) - CHUNK)
    chunks = segments[starts[:, None] + np.arange(CHUNK)].reshape(len(starts), -1)
    spectra = np.fft.rfft(chunks * _window(chunks.shape[1]), norm="ortho")  # Only with a norm is it done in float32.
    peaks, noise = tones_in(np.asarray(spectra.real**2 + spectra.imag**2, F4), TONE_RATIO)
    tonal = (peaks / (noise + LEAST_POWER))[:, 1:].sum(axis=1) > TONE_STRENGTH
    reached: Flags = np.interp(np.arange(tiles), starts + CHUNK / 2, tonal) > 0
    return reached


@functools.cache
def _window(size: int) -> Floats:
    return np.hanning(size).astype(np.float32)


class PauseFinder:
    def __init__(self, bands: Bands, levels: Doubles, full_scale: float) -> None:
        """`levels` are the speaker's power at each tile, and `full_scale` is a power too."""
        self._powers = powers = bands.low_powers()
        self._tones, self._means = steady_tones(bands.segments, len(powers)), _chunk_means(powers)
        self._loudness = np.einsum("tb,b->t", powers, bands.low_shares)
        self._levels = levels
        self._lone_levels = np.maximum(levels, LONE_LEVEL * full_scale)

    def plan_levels(self) -> Doubles:
        """The speaker's level for the noise plan: lower around a faint sound, which its tracker is too slow for."""
        around = mirrored(self._loudness, -CHUNK, len(self._loudness) + CHUNK)
        peaks = windows_of(around, len(self._loudness)).max(axis=0)
        depths_db = 10 * np.log10(self._levels / np.maximum(peaks, LEAST_POWER))
        levels: Doubles = self._levels * 10 ** (-np.interp(depths_db, FAINT_DEPTHS_DB, FAINT_FINER_DB) / 10)
        return levels

    def judge(self, rule: PauseRule, coarser: float) -> tuple[Flags, Flags]:
        """The tiles that keep their waveform, and those that need levels of their own.

        The steps are `coarser` by so many octaves than the default's.
        """

        def under(levels: Doubles, depth_db: float) -> Doubles:
            threshold: Doubles = levels * (4.0**coarser * 10 ** (-depth_db / 10))
            return threshold

        faint, ratios = under(self._levels, rule.faint_db), np.empty(len(self._levels), F4)
        sizes, background = np.array([CHUNK, 2 * STEADY_CHUNKS + 1], I8), np.empty(self._powers.shape[1], F4)
        _STAND_OUT(self._powers, self._means, sizes, (faint + LEAST_POWER).astype(F4), ratios, background)
        stands_out = (ratios > 10 ** (rule.stands_out_db / 10)) | (self._tones & (self._loudness > faint))
        near = _widened(stands_out, round(rule.near_tiles), round(rule.near_tiles))
        limits = np.where(near, under(self._levels, rule.near_db), under(self._lone_levels, rule.long_db))
        above_step = self._loudness > self._levels * 10 ** (DROWNED_DB_AN_OCTAVE * (coarser - DROWNED_OCTAVES) / 10)
        needed = _widened(
            (stands_out | (self._loudness > limits)) & above_step, TILES_BEFORE, TILES_AFTER + SHORTEST_PAUSE - 1
        )
        detailed = near & (self._loudness > under(self._levels, rule.detailed_db))
        return ~_widened(~needed, SHORTEST_PAUSE - 1, 0), detailed
