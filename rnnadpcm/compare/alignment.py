"""Removing another codec's delay. Half a sample of it, as resamplers leave, can halve an SNR."""

from collections.abc import Iterator

import numpy as np

from rnnadpcm.audio.source import CHUNK_FRAMES
from rnnadpcm.compare.recording import Recording
from rnnadpcm.runtime.arrays import Doubles

LONGEST_DELAY_S = 0.004
_STEPS_A_FRAME = 32
_HALF_FILTER = 64
"""The taps on each side of the interpolator's middle. It is then flat to 97% of the band."""


def aligned(original: Recording, copy: Recording) -> Recording:
    """The copy without the delay at which it matches best, and with the original's length."""
    return Recording(original.audio, _advanced(copy, delay_of(original, copy), original.frames))


def delay_of(original: Recording, copy: Recording) -> float:
    """In frames, at the peak of their correlation."""
    reach = round(LONGEST_DELAY_S * original.rate) * _STEPS_A_FRAME
    size = 2 * CHUNK_FRAMES  # With room, so that the correlation does not wrap around.
    cross = np.zeros(size // 2 + 1, complex)
    for signal, other in zip(original.pieces(CHUNK_FRAMES), copy.pieces(CHUNK_FRAMES), strict=False):
        spectra = np.fft.rfft(signal - original.offsets, size, axis=0).conj() * np.fft.rfft(other, size, axis=0)
        cross += spectra.sum(axis=1)
    steps = np.r_[0 : reach + 1, -reach:0]
    return float(steps[np.fft.irfft(cross, size * _STEPS_A_FRAME)[steps].argmax()] / _STEPS_A_FRAME)


def _advanced(copy: Recording, delay: float, frames: int) -> Iterator[Doubles]:
    whole = round(delay)
    times = np.arange(-_HALF_FILTER, _HALF_FILTER + 1) - (delay - whole)
    taps = np.sinc(times) * np.cos(np.pi / 2 * times / (_HALF_FILTER + 1)) ** 2
    for start in range(0, frames, CHUNK_FRAMES):
        first, count = start + whole - _HALF_FILTER, min(CHUNK_FRAMES, frames - start) + 2 * _HALF_FILTER
        before = min(max(-first, 0), count)
        piece = copy.read(max(first, 0), count - before)
        piece = np.pad(piece, ((before, count - before - len(piece)), (0, 0)))
        yield np.stack([np.correlate(channel, taps) for channel in piece.T], axis=1)
