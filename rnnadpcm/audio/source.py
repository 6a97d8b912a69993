"""Audio on its way in, whatever it came from, and its rounding to the grid that is coded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.errors import SettingsError
from rnnadpcm.format import pcm
from rnnadpcm.format.container import check_layout
from rnnadpcm.format.scaling import BELOW_ONE, LARGEST_FLOAT
from rnnadpcm.format.wide import WIDE_TYPES
from rnnadpcm.settings import Depth, Exact, Layout, Samples, Settings

CHUNK_FRAMES = 1 << 16
_CUT = "the file is cut short or damaged"

_DEPTHS: dict[str, Depth] = {
    **dict.fromkeys(("PCM_24", "ALAC_20", "ALAC_24", "DWVW_24"), "24"),
    **dict.fromkeys(("PCM_32", "ALAC_32"), "32"),
    **dict.fromkeys(("FLOAT", "DOUBLE"), "float"),
}
_WIDE_DEPTHS: dict[Depth, Depth] = {"32": "int32", "float": "float32"}
_PERCEPTUAL_CODECS = {"VORBIS": "Vorbis", "OPUS": "Opus", "MPEG_LAYER_II": "MP2", "MPEG_LAYER_III": "MP3"}
_FINER_THAN_DEPTH = {"PCM_32", "ALAC_32", "FLOAT", "DOUBLE", *_PERCEPTUAL_CODECS}


class PlainSamples(NamedTuple):
    """Where uncompressed, interleaved samples start in their file."""

    offset: int
    encoding: pcm.Encoding


class FlacFrames(NamedTuple):
    """Where they start in their file, and the bits in their samples."""

    offset: int
    bits: int


@dataclass
class Audio(Metadata):
    """Audio that can be read once. Reading may add to its metadata and its warnings."""

    rate: int
    channels: int
    sample_format: str
    """soundfile's name for the source's encoding."""
    expected_frames: int | None = None
    """What the source promises, good only for showing progress."""
    chunks: Iterable[Exact] = ()
    """The exact samples, shaped (frames, channels)."""
    on_grid: bool = True
    """False for an array of floats that is to be rounded to an integer `sample_format`."""
    live: bool = False
    """Whether the next chunk may be long in coming."""
    plain_samples: PlainSamples | None = None
    flac_frames: FlacFrames | None = None
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_layout(self.rate, self.channels)

    @property
    def layout(self) -> Layout:
        return Layout(self.rate, self.channels, depth_of(self.sample_format))

    def layout_for(self, settings: Settings) -> Layout:
        """Only lossless blocks hold more than 24 bits exactly, so a bounded error or a packet has no more."""
        depth = self.layout.depth
        if settings.mode == "lossless" and not settings.latency:
            depth = "float64" if self.sample_format == "DOUBLE" else _WIDE_DEPTHS.get(depth, depth)
        elif depth == "32" and settings.mode in ("max_error", "lossless"):
            depth = "24"
        return Layout(self.rate, self.channels, depth)

    def exact(self, settings: Settings | None = None) -> Iterator[Exact]:
        """The chunks, with 0 for what is not finite. Under lossless settings they are unchanged, or an error."""
        settings = settings or Settings()
        lossless = settings.mode == "lossless"
        if lossless and self.sample_format in _PERCEPTUAL_CODECS:
            codec = _PERCEPTUAL_CODECS[self.sample_format]
            raise SettingsError(f"{codec} has no exact samples to keep losslessly; keep the file itself")
        depth, not_finite, clipped = self.layout_for(settings).depth, 0, 0
        for chunk in self.chunks:
            if self.on_grid and (depth in WIDE_TYPES or self.sample_format not in _FINER_THAN_DEPTH):
                yield chunk
                continue
            usable = np.abs(chunk) <= LARGEST_FLOAT
            not_finite += chunk.size - int(np.count_nonzero(usable))
            samples = np.where(usable, chunk, 0)
            if not self.layout.is_float:
                clipped += pcm.count_clipped(samples)
            if lossless and (not_finite or not np.array_equal(rounded(samples, depth), chunk)):
                reason = "are NaN or infinite" if not_finite else f"need more than {16 if depth == '16' else 24} bits"
                raise SettingsError(f"cannot be coded losslessly: some samples {reason}")
            yield samples
        if not_finite:
            self.warnings.append(f"{_were(not_finite)} NaN or infinite, and became 0")
        if clipped:
            self.warnings.append(clipping_warning(clipped))

    def warn_cut(self, frames: int, promised: int | None) -> None:
        of_all = f" of {promised}" if promised and promised > frames else ""
        if not any(warning.startswith(_CUT) for warning in self.warnings):
            self.warnings.append(f"{_CUT}; only the first {frames}{of_all} frames can be read")


def depth_of(sample_format: str) -> Depth:
    return _DEPTHS.get(sample_format, "16")


def rounded(samples: Exact, depth: Depth) -> Samples:
    """The nearest values on a depth's grid."""
    if depth in WIDE_TYPES:
        return samples.astype(WIDE_TYPES[depth], copy=False)
    if depth != "float":
        full_scale = 2.0 ** (int(depth) - 1)
        samples = np.rint(samples.clip(-1, min(1 - 1 / full_scale, BELOW_ONE)) * full_scale) / full_scale
    return samples.astype(np.float32, copy=False)


def clipping_warning(count: int) -> str:
    return f"{_were(count)} clipped to full scale"


def _were(count: int) -> str:
    return "1 sample was" if count == 1 else f"{count} samples were"
