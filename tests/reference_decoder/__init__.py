"""A slow, plain decoder written from docs/format*.md alone. It shares no code with rnnadpcm, so it tests those pages.

Each file names its page, whose equation numbers it uses.
"""

from . import container, container_1
from .fields import Fields, InvalidStream, NeedsNewerRelease, known, require

__all__ = ["InvalidStream", "NeedsNewerRelease", "decode"]


def decode(data):
    """Return the `Contents` of a stream of either version."""
    stream = Fields(bytes(data))
    require(stream.take(4) == b"\x89RNA", "magic")
    version = stream.unsigned(8)
    known(version in (1, 2), "version")
    return (container_1 if version == 1 else container).read_stream(stream)
