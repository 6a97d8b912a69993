"""Rate, energy and SNR."""

import math

import numpy as np
from numpy.typing import NDArray


def kbps(size: int, seconds: float) -> float:
    return size * 8 / 1000 / seconds if seconds else 0.0


def energy(samples: NDArray[np.floating]) -> float:
    return float(np.square(samples, dtype=np.float64).sum())


def snr_db(signal_energy: float, noise_energy: float) -> float | None:
    """None where there is no error, or no signal."""
    return 10 * math.log10(signal_energy / noise_energy) if signal_energy and noise_energy else None
