"""The two figures that every report gives."""

import math


def kbps(size: int, seconds: float) -> float:
    return size * 8 / 1000 / seconds if seconds else 0.0


def snr_db(signal_energy: float, noise_energy: float) -> float | None:
    """None where there is no error, or no signal."""
    return 10 * math.log10(signal_energy / noise_energy) if signal_energy and noise_energy else None
