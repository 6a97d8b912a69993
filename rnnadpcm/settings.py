"""What the audio is, and how to code it."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack, get_args

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.errors import SettingsError

Samples = NDArray[np.float32]
"""Finite audio, shaped (frames, channels), with full scale at 1 and on the grid of its depth.

At the depths that are named after a dtype it is `Exact`, and need not be finite.
"""

Exact = NDArray[np.floating[Any]]
"""A source's own samples, scaled likewise, as float64 where float32 would round them."""

Depth = Literal["16", "24", "32", "float", "int32", "float32", "float64"]
Mode = Literal["quality", "bitrate", "snr", "max_error", "lossless", "bits"]
Tune = Literal["perceptual", "snr"]

DEFAULT_QUALITY = 5.0
DEFAULT_EFFORT = 3
LATENCIES_MS = 5, 1000
BLOCK_SIZES = range(64, (1 << 16) + 1)
"""The frames in a block that can be asked for. In a shorter one, the bytes around the samples would outweigh them."""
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
    """The grid of the decoded samples: multiples of 2^-15, 2^-23 or 2^-31 in [-1, 1), or any finite float32.

    A depth that is named after a dtype holds every value of it, and is only for lossless coding.
    """

    @property
    def is_float(self) -> bool:
        return self.depth.startswith("float")


@dataclass(frozen=True)
class Settings:
    """One mode of the encoder, with its value: a quality, kbit/s, dB, a largest error or bits a sample."""

    mode: Mode = "quality"
    value: float = DEFAULT_QUALITY
    effort: int = DEFAULT_EFFORT
    tune: Tune = "perceptual"
    latency: float | None = None
    """The milliseconds of audio in a packet, for a live stream."""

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
        if self.latency is not None and not LATENCIES_MS[0] <= self.latency <= LATENCIES_MS[1]:
            raise SettingsError(f"latency must be from {LATENCIES_MS[0]} to {LATENCIES_MS[1]} ms, not {self.latency:g}")
        if self.latency and self.mode == "snr":
            raise SettingsError("snr and latency contradict each other: an SNR is met over many seconds")


class Coding(TypedDict, total=False):
    """The keywords that choose a mode. At most one of the first six may be given."""

    quality: float | None
    bitrate: float | None
    snr: float | None
    max_error: int | None
    bits: int | None
    lossless: bool
    effort: int
    tune: Tune | None
    latency: float | None


def check_block_size(frames: int | None) -> None:
    if frames is not None and (not hasattr(frames, "__index__") or frames not in BLOCK_SIZES):
        raise SettingsError(f"the block size must be from {BLOCK_SIZES[0]} to {BLOCK_SIZES[-1]} frames, not {frames!r}")


def make_settings(**coding: Unpack[Coding]) -> Settings:
    if unknown := coding.keys() - Coding.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    values: dict[Mode, float | None] = {
        "quality": coding.get("quality"),
        "bitrate": coding.get("bitrate"),
        "snr": coding.get("snr"),
        "max_error": coding.get("max_error"),
        "bits": coding.get("bits"),
        "lossless": 0 if coding.get("lossless") else None,
    }
    given = {mode: value for mode, value in values.items() if value is not None} or {"quality": DEFAULT_QUALITY}
    names = " and ".join(given).replace("_", "-")
    if len(given) > 1:
        raise SettingsError(f"{names} contradict each other; give one of them")
    mode, value = given.popitem()
    tune = coding.get("tune")
    if tune and mode in ("lossless", "max_error"):
        raise SettingsError(f"tune and {names} contradict each other: that mode does not shape its noise")
    default_tune: Tune = "snr" if mode in ("snr", "bits") else "perceptual"
    return Settings(
        mode, float(value), coding.get("effort", DEFAULT_EFFORT), tune or default_tune, coding.get("latency")
    )
