"""Rate, energy and SNR. A DC offset is not signal."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


def kbps(size: int, seconds: float) -> float:
    return size * 8 / 1000 / seconds if seconds else 0.0


def energy(samples: NDArray[np.floating]) -> float:
    return float(np.square(samples, dtype=np.float64).sum())


def snr_db(signal_energy: float, noise_energy: float) -> float | None:
    """None where there is no error, or no signal."""
    return 10 * math.log10(signal_energy / noise_energy) if signal_energy and noise_energy else None


def centred_energy(samples: NDArray[np.floating]) -> float:
    """Of one channel without its DC offset."""
    return len(samples) * float(samples.var(dtype=np.float64))


class Moments(NamedTuple):
    """What is needed of a stretch of audio to find its energy without each channel's DC offset."""

    frames: int = 0
    means: NDArray[np.float64] = np.zeros(1)
    energy: float = 0.0

    @staticmethod
    def of(samples: NDArray[np.floating]) -> "Moments":
        """`samples` are shaped (frames, channels)."""
        if not len(samples):
            return Moments()
        columns = samples.T.astype(np.float64, order="C")
        means = columns.mean(axis=1)
        columns -= means[:, None]
        return Moments(len(samples), means, float(np.einsum("ij,ij->", columns, columns)))

    def then(self, later: "Moments") -> "Moments":
        """Of both stretches. Sums of plain squares would cancel under a large offset."""
        frames, shift = self.frames + later.frames, later.means - self.means
        share = later.frames / max(frames, 1)
        between = energy(shift) * self.frames * share
        return Moments(frames, self.means + shift * share, self.energy + later.energy + between)
