"""AIFF and AIFF-C."""

import math
import struct
from dataclasses import dataclass

from rnnadpcm.audio.containers.chunks import BIG_ENDIAN, Chunk
from rnnadpcm.audio.containers.header import Header, Shape, fields_of
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata.model import Metadata, to_bytes, to_text
from rnnadpcm.errors import AudioError
from rnnadpcm.format import pcm

_INTEGERS = {1: "PCM_S8", 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}
_CODES = {"FLOAT": b"fl32", "DOUBLE": b"fl64", "ULAW": b"ulaw", "ALAW": b"alaw", "PCM_U8": b"raw "}
SAMPLE_FORMATS = (*_INTEGERS.values(), *_CODES)
_BY_CODE = {code: name for name, code in _CODES.items()}
_INTEGER_IS_BIG_ENDIAN = {b"none": True, b"twos": True, b"in24": True, b"in32": True, b"sowt": False}
_TEXT_KEYS = {b"NAME": "title", b"AUTH": "artist", b"(c) ": "copyright", b"ANNO": "comment"}
_TEXT_IDS = {key: ident for ident, key in _TEXT_KEYS.items()}
_LONGEST_TEXT = 8000
"""libsndfile refuses a file with a longer one."""
_NOT_METADATA = {b"SSND", b"FVER", b"PEAK", b"FLLR"}
_AIFC_VERSION = 0xA2805140
_EXPONENT_BIAS = 16383 + 63
"""Of the 80-bit float that holds the rate, with its 64-bit mantissa read as an integer."""
_SOX_PIPE_SIZES = range(0x7EFF0000, 0x7F010000)
"""What SoX writes to a pipe in place of the size."""
_MOST_BYTES = (1 << 32) - (1 << 16)
"""Of audio and metadata, with room for the rest of the header."""


@dataclass(kw_only=True)
class AiffHeader(Header):
    compressible: bool

    kind = "AIFF"

    def take(self, ahead: Lookahead, chunk: Chunk) -> None:
        ident = chunk.ident
        if ident == b"COMM":
            self._take_format(fields_of(ahead, chunk))
        elif ident not in _NOT_METADATA:
            name = f"aiff/{ident.decode()}"
            body = self.read(name, ahead, chunk.start, chunk.size)
            if ident in _TEXT_KEYS:
                self.add_tags([(_TEXT_KEYS[ident], to_text(body.rstrip(b"\0")))])
            elif ident.lower() == b"id3 ":
                from rnnadpcm.audio.metadata import id3

                id3.read(self, body, whole=True)
            else:
                self.keep(name, body)

    def _take_format(self, fields: bytes) -> None:
        self.channels, bits, exponent, mantissa, code = struct.unpack_from(">H4xHHQ4s", fields)
        self.rate = round(math.ldexp(mantissa, min(exponent - _EXPONENT_BIAS, 0)))
        code, integers = code.lower() if self.compressible else b"none", _INTEGERS.get((bits + 7) // 8)
        if code in _BY_CODE:
            self.encoding = pcm.Encoding(_BY_CODE[code], big_endian=True)
        elif code in _INTEGER_IS_BIG_ENDIAN and integers:
            self.encoding = pcm.Encoding(integers, _INTEGER_IS_BIG_ENDIAN[code])
        self.codec = repr(code.decode("latin-1"))


def is_aiff(opening: bytes) -> bool:
    return opening.startswith(b"FORM") and opening[8:12] in (b"AIFF", b"AIFC")


def read_header(ahead: Lookahead) -> AiffHeader:
    header = AiffHeader(
        style=BIG_ENDIAN, declared_end=8 + int.from_bytes(ahead.at(4, 4)), compressible=ahead.at(8, 4) == b"AIFC"
    )
    audio = header.find_audio(ahead, 12, b"COMM", b"SSND")
    header.start = audio.start + 8 + int.from_bytes(ahead.at(audio.start, 4))
    if not ahead.reaches(header.start):
        raise AudioError("the AIFF header is incomplete: the file ends before its audio begins")
    header.size = None if audio.size in _SOX_PIPE_SIZES else max(audio.end - header.start, 0)
    return header


def pack_header(shape: Shape, frames: int | None, metadata: Metadata) -> bytes:
    frames, style, code = frames or 0, BIG_ENDIAN, _CODES.get(shape.sample_format)
    shift, size = 64 - shape.rate.bit_length(), frames * shape.frame_bytes
    described = _pack_metadata(metadata)
    if size + len(described) >= _MOST_BYTES:
        raise AudioError("AIFF cannot hold more than 4 GiB; use WAV")
    fields = struct.pack(">HIHHQ", shape.channels, frames, 8 * shape.width, _EXPONENT_BIAS - shift, shape.rate << shift)
    if code:
        chunks = (
            b"AIFC" + style.pack(b"FVER", _AIFC_VERSION.to_bytes(4)) + style.pack(b"COMM", fields + code + bytes(2))
        )
    else:
        chunks = b"AIFF" + style.pack(b"COMM", fields)
    chunks += described + style.pack_head(b"SSND", 8 + size) + bytes(8)
    return style.pack_head(b"FORM", len(chunks) + size + size % 2) + chunks


def _pack_metadata(metadata: Metadata) -> bytes:
    all_tags = dict(metadata.tags)
    pairs = metadata.take_tags(lambda key, text: key in _TEXT_IDS and 0 < len(to_bytes(text)) <= _LONGEST_TEXT)
    chunks = [(_TEXT_IDS[key], to_bytes(text)) for key, text in pairs]
    chunks += [(extra.name[-4:].encode(), extra.data) for extra in metadata.take_extras("aiff/")]
    if metadata.tags or metadata.extras:
        from rnnadpcm.audio.metadata import id3

        chunks.append((b"ID3 ", id3.pack(metadata, all_tags)))
    return b"".join(BIG_ENDIAN.pack(ident, body) for ident, body in chunks if body)
