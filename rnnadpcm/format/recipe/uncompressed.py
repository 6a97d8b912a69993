"""The packing of uncompressed samples, and the plain WAV file that needs no recipe."""

import struct
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.errors import DamagedError
from rnnadpcm.format import pcm
from rnnadpcm.format.container.fields import Fields
from rnnadpcm.format.container.header import SAMPLE_FORMATS, newer_release
from rnnadpcm.format.recipe.steps import MALFORMED, Packing, Step, literal
from rnnadpcm.settings import Exact, Layout

RUN_SAMPLES = 1 << 18
"""Long enough that the steps cost nothing, and short enough to be held at once."""
_WAV_CODES = {"FLOAT": 3, "DOUBLE": 3, "ALAW": 6, "ULAW": 7}
_WAV_INTEGERS = 1
_WAV_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_BIG_ENDIAN = 0x80


def run_frames(channels: int) -> int:
    return RUN_SAMPLES // channels


def describe(samples: Exact, encoding: pcm.Encoding, data: bytes) -> Step:
    """The step that makes `data` of these samples. It holds corrections only if packing them gives other bytes."""
    usual, kept = _usual_bytes(samples, encoding)
    differences = usual ^ np.frombuffer(data, np.uint8).reshape(usual.shape)
    corrections = differences[_zeros_first(kept)].T.tobytes().rstrip(b"\0") if differences.any() else b""
    return Step(Packing.PCM, len(samples), _code(encoding) + corrections)


def pack(samples: Exact, details: bytes) -> bytes:
    fields = Fields(details, MALFORMED)
    big_endian, code = divmod(fields.unsigned(1), _BIG_ENDIAN)
    if code >= len(SAMPLE_FORMATS) or SAMPLE_FORMATS[code] not in pcm.FORMATS:
        raise newer_release(f"samples packed as format {code}")
    usual, kept = _usual_bytes(samples, pcm.Encoding(SAMPLE_FORMATS[code], bool(big_endian)))
    if not fields.left:
        return usual.tobytes()
    if fields.left > usual.size:
        raise DamagedError(MALFORMED)
    differences = np.empty_like(usual)
    differences[_zeros_first(kept)] = (
        np.frombuffer(fields.rest().ljust(usual.size, b"\0"), np.uint8).reshape(usual.T.shape).T
    )
    return (usual ^ differences).tobytes()


def plain_wav(layout: Layout, sample_format: str, frames: int) -> Iterator[Step]:
    """The steps of a stream that restores its source and has no recipe records."""
    if sample_format not in pcm.FORMATS:
        raise DamagedError(MALFORMED)
    encoding, rate, channels = pcm.Encoding(sample_format), layout.rate, layout.channels
    frame_bytes = channels * encoding.width
    size = frames * frame_bytes
    code, riff_size = _WAV_CODES.get(sample_format, _WAV_INTEGERS), _WAV_HEADER.size - 8 + size + size % 2
    shape = code, channels, rate, rate * frame_bytes, frame_bytes, 8 * encoding.width
    yield literal(_WAV_HEADER.pack(b"RIFF", riff_size % 2**32, b"WAVE", b"fmt ", 16, *shape, b"data", size % 2**32))
    for start in range(0, frames, run_frames(channels)):
        yield Step(Packing.PCM, min(run_frames(channels), frames - start), _code(encoding))
    if size % 2:
        yield literal(b"\0")


def _code(encoding: pcm.Encoding) -> bytes:
    return bytes([SAMPLE_FORMATS.index(encoding.sample_format) + _BIG_ENDIAN * encoding.big_endian])


def _usual_bytes(samples: Exact, encoding: pcm.Encoding) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """A row of bytes for each sample, with -0, infinities and NaN taken as +0, and which samples are not +0 then.

    They are judged by their bits, since a process that flushes subnormal numbers takes those for zero.
    """
    samples = np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))
    bits = samples.ravel().view(f"i{samples.itemsize}")
    magnitudes = bits & np.iinfo(bits.dtype).max
    kept = (magnitudes > 0) & (magnitudes < np.array(np.inf, samples.dtype).view(bits.dtype))
    packed = pcm.pack((bits * kept).view(samples.dtype), encoding)
    return np.frombuffer(packed, np.uint8).reshape(-1, encoding.width), kept


def _zeros_first(kept: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Mu-law and floats have two zeros, so that is where most corrections fall. Side by side they deflate well."""
    return np.argsort(kept, kind="stable")
