"""Outside the coding loop, later errors refine earlier samples. The encoder fits the gains for each block."""

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.codec.engine import Floats, Quantizer
from rnnadpcm.records import LATER_TERM, OWN_TERM, VALUE

GAINS = 6
GAIN_UNIT = 1 / 256
MAX_GAIN = 255
MIN_SAMPLES = 2000
"""On fewer, the gains cost more bytes than they are worth."""


def _terms(trace: Floats, quantizer: Quantizer, count: int) -> Floats:
    """Both of the trace's terms, with their neighbours on either side, times the squared step."""
    lossy_steps = np.where(quantizer.steps > quantizer.exact_up_to, quantizer.steps, np.float32(0))
    powers = np.repeat(lossy_steps * lossy_steps, quantizer.frame_size)[:count]
    padded = np.zeros((2, count + 2), np.float32)
    padded[:, 1:-1] = trace[OWN_TERM, :count], trace[LATER_TERM, :count]
    return np.stack([row[start : start + count] for row in padded for start in range(3)]) * powers


def smooth(trace: Floats, quantizer: Quantizer, count: int, gains: NDArray[np.int64]) -> Floats:
    values: Floats = trace[VALUE, :count]
    if gains.any():
        for term, gain in zip(_terms(trace, quantizer, count), gains, strict=True):
            values = values + term * np.float32(gain * GAIN_UNIT)
    return values


def fit_gains(trace: Floats, quantizer: Quantizer, samples: Floats, weights: Floats) -> NDArray[np.int64]:
    """The gains that leave the least squared error, under each frame's weight."""
    count = len(samples)
    if count < MIN_SAMPLES:
        return np.zeros(GAINS, np.int64)
    terms = _terms(trace, quantizer, count)
    weighted = terms * np.repeat(weights, quantizer.frame_size)[:count]
    # einsum, unlike BLAS, starts no threads and gives the same sums however many cores there are.
    gram = np.einsum("it,jt->ij", weighted, terms).astype(np.float64)
    pull = np.einsum("it,t->i", weighted, samples - trace[VALUE, :count])
    gains = np.linalg.solve(gram + np.eye(GAINS) * (1e-4 * gram.trace() + 1e-9), pull)
    rounded: NDArray[np.int64] = np.clip(np.rint(gains / GAIN_UNIT), -MAX_GAIN, MAX_GAIN).astype(np.int64)
    return rounded
