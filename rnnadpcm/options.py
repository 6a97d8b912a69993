"""What a user can ask of encoding and decoding, checked once for the command line and for Python."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypedDict, Unpack

from rnnadpcm.errors import SettingsError
from rnnadpcm.io.pcm import Encoding
from rnnadpcm.io.reading import RawFormat
from rnnadpcm.model import Model
from rnnadpcm.settings import DEFAULT_EFFORT, DEFAULT_QUALITY, Mode, Settings, Tune

ModelChoice = str | os.PathLike[str] | Model

_MAX_SECONDS = 1e12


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
    return Settings(mode, float(value), coding.get("effort", DEFAULT_EFFORT), tune or default_tune)


@dataclass(frozen=True)
class EncodeOptions:
    settings: Settings = field(default_factory=Settings)
    model: ModelChoice = "rnn"
    verify: bool = False
    raw: RawFormat | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    """Added to the source's, and in place of those with the same key."""


@dataclass(frozen=True)
class DecodeOptions:
    container: str | None = None
    """By default the output's extension decides."""
    encoding: Encoding | None = None
    start_s: float = 0.0
    duration_s: float | None = None
    channel: int | None = None
    salvage: bool = False

    def __post_init__(self) -> None:
        for name, seconds in ("start", self.start_s), ("duration", self.duration_s or 0):
            if not 0 <= seconds < _MAX_SECONDS:
                raise SettingsError(f"{name} must be a number of seconds from 0 up, not {seconds:g}")

    def frame_range(self, rate: int) -> tuple[int, int | None]:
        start = round(self.start_s * rate)
        return start, None if self.duration_s is None else start + round(self.duration_s * rate)
