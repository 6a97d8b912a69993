"""Samples that lie so far above the rest of a channel that they are written out, ahead of the channel's own bytes."""

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.grids import Kind, check
from rnnadpcm.runtime.arrays import Floats

GLITCH = np.dtype([("frame", "<u4"), ("value", "<f4")])
NO_GLITCHES = np.zeros(0, GLITCH)
_HEAD_BYTES = 3
"""The kind and the count."""

Glitches = NDArray[np.void]


def pack_glitches(glitches: Glitches) -> bytes:
    if not len(glitches):
        return b""
    return bytes([Kind.GLITCHES]) + len(glitches).to_bytes(2, "little") + glitches.tobytes()


def split_glitches(data: bytes, frames: int) -> tuple[Glitches, bytes]:
    """A channel's glitches, and the bytes that code the rest of it."""
    if data[0] != Kind.GLITCHES:
        return NO_GLITCHES, data
    end = _HEAD_BYTES + GLITCH.itemsize * int.from_bytes(data[1:_HEAD_BYTES], "little")
    check(_HEAD_BYTES < end < len(data) and data[end] != Kind.GLITCHES, "number of glitches")
    glitches = np.frombuffer(data[_HEAD_BYTES:end], GLITCH)
    places = glitches["frame"]
    check((places[1:] > places[:-1]).all() and places[-1] < frames, "glitch")
    return glitches, data[end:]


def restore_glitches(samples: Floats, glitches: Glitches) -> None:
    """Put them back into a channel, or into as much of its start as was decoded."""
    if len(glitches):
        within = glitches[glitches["frame"] < len(samples)]
        samples[within["frame"]] = within["value"]
