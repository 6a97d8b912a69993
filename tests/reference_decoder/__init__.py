"""A slow, plain decoder written from docs/format*.md alone. It shares no code with rnnadpcm, so it tests those pages.

Equation numbers are those of docs/format-signal.md.
"""

from .container import decode
from .fields import InvalidStream

__all__ = ["InvalidStream", "decode"]
