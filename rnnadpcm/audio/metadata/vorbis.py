"""Vorbis comments, as in FLAC and Ogg. Tag libraries would replace the bytes that are not UTF-8."""

import base64
import binascii
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from rnnadpcm.audio.metadata.model import COMMON_KEYS, Metadata, to_bytes, to_text

PICTURE = "flac/picture"
_PICTURE_KEY = "METADATA_BLOCK_PICTURE"


def read(metadata: Metadata, data: bytes) -> None:
    pairs = []
    for comment in _comments(data):
        key, _, text = to_text(comment).partition("=")
        if key.upper() == _PICTURE_KEY:
            with suppress(binascii.Error):
                metadata.keep(PICTURE, base64.b64decode(to_bytes(text)))
                continue
        pairs.append((key, text))
    metadata.add_tags(pairs)


def pack(metadata: Metadata, vendor: bytes) -> bytes:
    pairs = metadata.take_tags(lambda key, _: re.fullmatch("[ -<>-}]+", key))
    comments = [to_bytes(f"{key.upper() if key in COMMON_KEYS else key}={text}") for key, text in pairs]
    return _sized(vendor) + struct.pack("<I", len(comments)) + b"".join(map(_sized, comments))


def vendor_of(data: bytes) -> bytes:
    return data[4 : 4 + _number(data, 0)]


def _comments(data: bytes) -> Iterator[bytes]:
    position = 8 + len(vendor_of(data))
    for _ in range(_number(data, position - 4)):
        start, position = position + 4, position + 4 + _number(data, position)
        if position > len(data):
            return
        yield data[start:position]


def _number(data: bytes, position: int) -> int:
    return int.from_bytes(data[position : position + 4], "little")


def _sized(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data
