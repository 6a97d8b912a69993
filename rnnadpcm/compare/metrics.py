"""SNR and segmental SNR. A file's figure is the mean over its channels; what cannot be scored is None."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rnnadpcm.audio.source import CHUNK_FRAMES
from rnnadpcm.compare.recording import Recording
from rnnadpcm.measures import snr_db
from rnnadpcm.runtime.arrays import Doubles

SEGMENTS_A_SECOND = 50
SEGMENT_RANGE_DB = (-10, 60)
PAUSE_BELOW = 1e-5
"""Segments 50 dB under the loudest are pauses."""


def mean_of(figures: Iterable[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return statistics.fmean(known) if known else None


class Energies(NamedTuple):
    """Sums of squares over each 20 ms, shaped (channels, segments). The signal's are without its DC offset."""

    signal: Doubles
    noise: Doubles
    whole_segments: int
    """A last, short segment counts towards the SNR alone."""

    def snr_db(self) -> float | None:
        return mean_of(map(snr_db, self.signal.sum(axis=1), self.noise.sum(axis=1)))

    def segments_db(self) -> Doubles:
        """Each whole segment's SNR, and NaN in pauses."""
        signal, noise = self.signal[:, : self.whole_segments], self.noise[:, : self.whole_segments]
        active = signal > PAUSE_BELOW * signal.max(axis=1, initial=0, keepdims=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(active, np.clip(10 * np.log10(signal / noise), *SEGMENT_RANGE_DB), np.nan)

    def segmental_db(self) -> float | None:
        return mean_of(mean_of(channel[~np.isnan(channel)]) for channel in self.segments_db())


def segment_frames(rate: int) -> int:
    return rate // SEGMENTS_A_SECOND


def measure_energies(original: Recording, copy: Recording) -> Energies:
    size = segment_frames(original.rate)
    sums, frames = [np.zeros((2, 0, original.channels))], CHUNK_FRAMES // size * size
    for signal, other in zip(original.pieces(frames), copy.pieces(frames), strict=True):
        sums.append(
            np.add.reduceat(np.square([signal - original.offsets, signal - other]), range(0, len(signal), size), axis=1)
        )
    signal_sums, noise_sums = np.concatenate(sums, axis=1)
    return Energies(signal_sums.T, noise_sums.T, original.frames // size)
