"""Tags as bytes. Text that is not UTF-8 keeps its bytes, by way of Python's escaping surrogates."""

from collections.abc import Mapping

from rnnadpcm.errors import AudioError, DamagedError
from rnnadpcm.format.container.fields import Fields, sized

MAX_TAG_BYTES = 1 << 20


def pack_tags(tags: Mapping[str, str]) -> bytes:
    try:
        data = b"".join(sized(text.encode(errors="surrogateescape")) for pair in tags.items() for text in pair)
    except UnicodeEncodeError as error:
        raise AudioError(f"a tag is not valid text: {error.reason}") from error
    if len(data) > MAX_TAG_BYTES:
        raise AudioError(f"the tags take {len(data):,} bytes, and the limit is {MAX_TAG_BYTES:,}")
    return data


def parse_tags(data: bytes) -> dict[str, str]:
    if len(data) > MAX_TAG_BYTES:
        raise DamagedError(f"the tags are past the limit of {MAX_TAG_BYTES:,} bytes")
    fields, tags = Fields(data, "the tags are malformed"), {}
    while fields.left:
        key = fields.sized().decode(errors="surrogateescape")
        tags[key] = fields.sized().decode(errors="surrogateescape")
    return tags
