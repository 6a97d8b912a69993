"""Sun AU: six numbers, a comment, then the samples."""

import struct

from rnnadpcm.audio.containers.header import Header, Shape
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata.model import SEPARATOR, Metadata, to_bytes, to_text
from rnnadpcm.errors import AudioError
from rnnadpcm.format import pcm

_CODES = {"ULAW": 1, "PCM_S8": 2, "PCM_16": 3, "PCM_24": 4, "PCM_32": 5, "FLOAT": 6, "DOUBLE": 7, "ALAW": 27}
SAMPLE_FORMATS = tuple(_CODES)
_BY_CODE = {code: name for name, code in _CODES.items()}
_FIELD_BYTES = 24
_UNKNOWN_SIZE = 0xFFFFFFFF


class AuHeader(Header):
    kind = "AU"


def is_au(opening: bytes) -> bool:
    return opening.startswith(b".snd\0") or (opening.startswith(b"dns.") and opening[7:8] == b"\0")


def read_header(ahead: Lookahead) -> AuHeader:
    fields = ahead.at(0, _FIELD_BYTES).ljust(_FIELD_BYTES, b"\0")
    big_endian = fields.startswith(b".snd")
    start, size, code, rate, channels = struct.unpack(">4x5I" if big_endian else "<4x5I", fields)
    if start < _FIELD_BYTES or not ahead.reaches(start):
        raise AudioError("the AU header is incomplete")
    header = AuHeader(rate=rate, channels=channels, codec=f"encoding {code}", start=start)
    header.size = None if size == _UNKNOWN_SIZE else size
    header.encoding = pcm.Encoding(_BY_CODE[code], big_endian) if code in _BY_CODE else None
    comments = header.read("au/comment", ahead, _FIELD_BYTES, start - _FIELD_BYTES)
    header.add_tags(("comment", to_text(text)) for text in comments.split(b"\0") if text)
    return header


def pack_header(shape: Shape, frames: int | None, metadata: Metadata) -> bytes:
    comment = to_bytes(metadata.tags.pop("comment", "") + SEPARATOR)
    comment += bytes(-len(comment) % 8)
    size = min((frames or 0) * shape.frame_bytes, _UNKNOWN_SIZE)
    numbers = _FIELD_BYTES + len(comment), size, _CODES[shape.sample_format], shape.rate, shape.channels
    return struct.pack(">4s5I", b".snd", *numbers) + comment
