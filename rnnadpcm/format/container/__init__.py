"""The byte layout of a stream: a header, then records (docs/format.md)."""

from rnnadpcm.format.container.checksums import samples_crc
from rnnadpcm.format.container.header import MAGIC, MAX_CHANNELS, MIN_RATE, VERSION, Header, check_layout, stored_format
from rnnadpcm.format.container.records import Block
from rnnadpcm.format.container.tags import MAX_TAG_BYTES

__all__ = [
    "MAGIC",
    "MAX_CHANNELS",
    "MAX_TAG_BYTES",
    "MIN_RATE",
    "VERSION",
    "Block",
    "Header",
    "check_layout",
    "samples_crc",
    "stored_format",
]
