"""The tags that programs put before or after a file of any format: ID3 in both versions, APE and Lyrics3."""

import io
import re

from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata.model import SEPARATOR, Metadata

_ID3_HEAD_BYTES, _ID3_HAS_FOOTER = 10, 0x10
_ID3V1_BYTES = 128
_APE_MARK, _APE_HEAD_BYTES = b"APETAGEX", 32
_APE_SIZE, _APE_FLAGS, _APE_HAS_HEAD = slice(12, 16), 23, 0x80
"""In its head, which a tag may lack, and alike in its foot. The size counts the foot but not the head."""
_LYRICS_FOOT = re.compile(rb"(\d{6})LYRICS200\Z")


def read_tag(metadata: Metadata, ahead: Lookahead, position: int) -> int:
    """Take in the tag that starts here, if there is one, and return its size."""
    head = ahead.at(position, _APE_HEAD_BYTES)
    if re.match(rb"(?s)ID3[\x02-\x04]\0.[\0-\x7f]{4}", head):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:_ID3_HEAD_BYTES])))
        size += _ID3_HEAD_BYTES * (2 if head[5] & _ID3_HAS_FOOTER else 1)
    elif head.startswith(b"TAG"):
        size = _ID3V1_BYTES
    elif head.startswith(_APE_MARK) and len(head) == _APE_HEAD_BYTES:
        size = _APE_HEAD_BYTES + int.from_bytes(head[_APE_SIZE], "little")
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


def read_last_tags(metadata: Metadata, ahead: Lookahead, start: int, end: int) -> int:
    """Take in the tags that close a file, which are found from its `end`, and return where they begin."""
    old_tag_at = end - _ID3V1_BYTES
    has_old_tag = old_tag_at >= start and ahead.at(old_tag_at, 3) == b"TAG"
    end = old_tag_at if has_old_tag else end
    while end - start >= _APE_HEAD_BYTES:
        foot = ahead.at(end - _APE_HEAD_BYTES, _APE_HEAD_BYTES)
        size = int.from_bytes(foot[_APE_SIZE], "little") + _APE_HEAD_BYTES * bool(foot[_APE_FLAGS] & _APE_HAS_HEAD)
        if foot.startswith(_APE_MARK) and _APE_HEAD_BYTES <= size <= end - start:
            _read_ape(metadata, metadata.read("ape/APE", ahead, end - size, size))
        elif (lyrics := _LYRICS_FOOT.search(foot)) and (size := int(lyrics[1]) + len(lyrics[0])) <= end - start:
            metadata.keep("other/Lyrics3", metadata.read("other/Lyrics3", ahead, end - size, size))
        else:
            break
        end -= size
    if has_old_tag:  # Last, since it only fills in what the others lack.
        read_tag(metadata, ahead, old_tag_at)
    return end


def _read_ape(metadata: Metadata, data: bytes) -> None:
    import mutagen.apev2

    try:
        items = mutagen.apev2.APEv2(io.BytesIO(data)).items()
    except (mutagen.MutagenError, ValueError):  # It seeks by a false size.
        items = []
    texts = [(key, str(value)) for key, value in items if value.kind != mutagen.apev2.BINARY]
    metadata.add_tags((key, each) for key, text in texts for each in text.split(SEPARATOR))
    if not items or len(texts) < len(items):
        metadata.keep("ape/APE", data)
