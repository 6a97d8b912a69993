"""What the audio is, and how to code it."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.errors import SettingsError

Samples = NDArray[np.float32]
"""Finite audio, shaped (frames, channels), with full scale at 1 and on the grid of its depth."""

Depth = Literal["16", "24", "float"]
Mode = Literal["quality", "bitrate", "snr", "max_error", "lossless", "bits"]
Tune = Literal["perceptual", "snr"]

DEFAULT_QUALITY = 5.0
DEFAULT_EFFORT = 3
VALUE_RANGES: dict[Mode, tuple[float, float]] = {
    "quality": (0, 10),
    "bitrate": (0.001, 100_000),
    "snr": (0, 120),
    "max_error": (0, 1 << 22),
    "lossless": (0, 0),
    "bits": (2, 5),
}


@dataclass(frozen=True)
class Layout:
    """All that the block coder needs to know about the audio."""

    rate: int
    channels: int
    depth: Depth
    """The grid of the decoded samples: multiples of 2^-15 or 2^-23 in [-1, 1), or any float32."""


@dataclass(frozen=True)
class Settings:
    """One mode of the encoder, with its value: a quality, kbit/s, dB, a largest error or bits a sample."""

    mode: Mode = "quality"
    value: float = DEFAULT_QUALITY
    effort: int = DEFAULT_EFFORT
    tune: Tune = "perceptual"

    def __post_init__(self) -> None:
        name, (low, high) = self.mode.replace("_", "-"), VALUE_RANGES[self.mode]
        if not low <= self.value <= high:
            raise SettingsError(f"{name} must be from {low} to {high}, not {self.value:g}")
        if self.mode in ("max_error", "bits") and self.value != math.floor(self.value):
            raise SettingsError(f"{name} must be a whole number, not {self.value:g}")
        if not hasattr(self.effort, "__index__") or self.effort not in range(1, 6):
            raise SettingsError(f"effort must be from 1 to 5, not {self.effort!r}")
        if self.tune not in get_args(Tune):
            raise SettingsError(f"tune must be perceptual or snr, not {self.tune!r}")
