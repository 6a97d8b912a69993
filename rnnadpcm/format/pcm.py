"""Uncompressed samples: between bytes, integers and floats with full scale at 1. Recipes rely on `pack`."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rnnadpcm.errors import SettingsError
from rnnadpcm.settings import Exact


class _Format(NamedTuple):
    short_name: str
    width: int
    bits: int
    """Of the integers that the samples stand for, or 0 for floating point."""


FORMATS = {
    "PCM_U8": _Format("u8", 1, 8),
    "PCM_S8": _Format("s8", 1, 8),
    "PCM_16": _Format("s16", 2, 16),
    "PCM_24": _Format("s24", 3, 24),
    "PCM_32": _Format("s32", 4, 32),
    "FLOAT": _Format("f32", 4, 0),
    "DOUBLE": _Format("f64", 8, 0),
    "ULAW": _Format("mulaw", 1, 16),
    "ALAW": _Format("alaw", 1, 16),
}
"""By soundfile's names."""

DTYPE_FORMATS = {"int16": "PCM_16", "int32": "PCM_32", "float32": "FLOAT", "float64": "DOUBLE"}


class Encoding(NamedTuple):
    sample_format: str
    big_endian: bool = False

    @property
    def width(self) -> int:
        return FORMATS[self.sample_format].width

    @property
    def bits(self) -> int:
        return FORMATS[self.sample_format].bits


def parse_encoding(name: str) -> Encoding:
    """Read a name in ffmpeg's style (s16le, s16be, s16, mulaw) or in soundfile's (PCM_16, ULAW)."""
    for sample_format, (short_name, _, _) in FORMATS.items():
        if name.lower() in (sample_format.lower(), short_name, f"{short_name}le", f"{short_name}be"):
            return Encoding(sample_format, name.lower().endswith("be"))
    known = ", ".join(entry.short_name for entry in FORMATS.values())
    raise SettingsError(f"unknown sample format {name!r}; choose from {known}")


def unpack(data: bytes, encoding: Encoding) -> Exact:
    """The exact values of whole samples, as float32 where that holds them."""
    sample_format, order = encoding.sample_format, ">" if encoding.big_endian else "<"
    octets = np.frombuffer(data, np.uint8)
    if sample_format in ("ULAW", "ALAW", "PCM_U8"):
        return _byte_values(sample_format)[octets]
    if sample_format == "PCM_24":
        words = np.zeros((len(data) // 3, 4), np.uint8)
        words[:, _high_bytes(encoding)] = octets.reshape(-1, 3)
        return to_floats(words.view(f"{order}i4")[:, 0]).astype(np.float32)
    return to_floats(np.frombuffer(data, _dtype(encoding)))


def pack(samples: Exact, encoding: Encoding) -> bytes:
    """The bytes of the nearest values, saturating."""
    sample_format = encoding.sample_format
    if sample_format in ("ULAW", "ALAW", "PCM_U8"):
        return _nearest_bytes(sample_format)[to_integers(samples, 16).view(np.uint16)].tobytes()
    if sample_format == "PCM_24":
        words = (to_integers(samples.ravel(), 24) << 8).astype(">i4" if encoding.big_endian else "<i4")
        return words.view(np.uint8).reshape(-1, 4)[:, _high_bytes(encoding)].tobytes()
    bits = encoding.bits
    return converted(samples, bits, _dtype(encoding)).tobytes()


def to_floats(samples: NDArray[Any]) -> Exact:
    """Scale signed integers by their full range; floats stay as they are."""
    if samples.dtype.kind == "f":
        return samples
    exact_type = np.float32 if samples.itemsize <= 2 else np.float64
    scaled: Exact = np.multiply(samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=exact_type)
    return scaled


def converted(samples: Exact, bits: int, dtype: DTypeLike) -> NDArray[Any]:
    """As integers of so many bits or, with 0, as floats. Those round as IEEE 754 says, without a warning."""
    with np.errstate(all="ignore"):
        return (to_integers(samples, bits) if bits else samples).astype(dtype, copy=False)


def to_integers(samples: Exact, bits: int) -> NDArray[np.signedinteger[Any]]:
    """Round to this many bits, saturating, and with 0 for NaN: int16 up to 16 bits, otherwise int32."""
    full_scale = 2.0 ** (bits - 1)
    scaled = (samples.astype(np.float64) if bits > 24 else samples).clip(-1, 1 - 1 / full_scale)
    scaled[np.isnan(scaled)] = 0
    scaled *= full_scale
    integers: NDArray[np.signedinteger[Any]] = np.rint(scaled, out=scaled).astype(np.int16 if bits <= 16 else np.int32)
    return integers


def count_clipped(samples: Exact) -> int:
    return int(np.count_nonzero(np.abs(samples) > 1))


def _dtype(encoding: Encoding) -> str:
    kind = "i" if encoding.bits else "f"
    return f"{'>' if encoding.big_endian else '<'}{kind}{encoding.width}"


def _high_bytes(encoding: Encoding) -> slice:
    return slice(0, 3) if encoding.big_endian else slice(1, 4)


@cache
def _byte_values(sample_format: str) -> NDArray[np.float32]:
    """What each byte stands for. ITU-T G.711 packs a sign, a 3-bit segment and a 4-bit step."""
    code = np.arange(256)
    if sample_format == "PCM_U8":
        values = (code - 128) << 8
    else:
        plain = code ^ (0xFF if sample_format == "ULAW" else 0x55)
        segment, step = plain >> 4 & 7, plain & 15
        if sample_format == "ULAW":
            magnitude = ((8 * step + 132) << segment) - 132
        else:
            magnitude = np.where(segment == 0, 16 * step + 8, (8 * step + 132) << segment)
        values = np.where(code >= 128, magnitude, -magnitude)
    return (values / 32768).astype(np.float32)


@cache
def _nearest_bytes(sample_format: str) -> NDArray[np.uint8]:
    """The nearest byte for each 16-bit pattern. Of mu-law's two zeros, 0xFF is the usual one."""
    values, places = np.unique(_byte_values(sample_format)[::-1], return_index=True)
    wanted = np.arange(1 << 16, dtype=np.uint16).view(np.int16) / 32768
    return (255 - places[np.searchsorted((values[:-1] + values[1:]) / 2, wanted)]).astype(np.uint8)
