"""The tags that programs put before or after a file of any format: ID3 in both versions, and APE."""

import io
import re

from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata.model import SEPARATOR, Metadata

_ID3_HEAD_BYTES, _ID3_HAS_FOOTER = 10, 0x10
_ID3V1_BYTES = 128
_APE_HEAD_BYTES = 32


def read_tag(metadata: Metadata, ahead: Lookahead, position: int) -> int:
    """Take in the tag that starts here, if there is one, and return its size."""
    head = ahead.at(position, _APE_HEAD_BYTES)
    if re.match(rb"(?s)ID3[\x02-\x04]\0.[\0-\x7f]{4}", head):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:_ID3_HEAD_BYTES])))
        size += _ID3_HEAD_BYTES * (2 if head[5] & _ID3_HAS_FOOTER else 1)
    elif head.startswith(b"TAG"):
        size = _ID3V1_BYTES
    elif head.startswith(b"APETAGEX") and len(head) == _APE_HEAD_BYTES:
        size = _APE_HEAD_BYTES + int.from_bytes(head[12:16], "little")
        _read_ape(metadata, metadata.read("ape/APE", ahead, position, size))
        return size
    else:
        return 0
    from rnnadpcm.audio.metadata import id3

    id3.read(metadata, metadata.read(id3.NAME, ahead, position, size), whole=False)
    return size


def read_tags(metadata: Metadata, ahead: Lookahead, position: int) -> int:
    """Take in all the tags that stand in a row here, and return where they end."""
    while size := read_tag(metadata, ahead, position):
        position += size
    return position


def _read_ape(metadata: Metadata, data: bytes) -> None:
    import mutagen.apev2

    try:
        items = mutagen.apev2.APEv2(io.BytesIO(data)).items()
    except mutagen.MutagenError:
        items = []
    texts = [(key, str(value)) for key, value in items if value.kind != mutagen.apev2.BINARY]
    metadata.add_tags((key, each) for key, text in texts for each in text.split(SEPARATOR))
    if not items or len(texts) < len(items):
        metadata.keep("ape/APE", data)
