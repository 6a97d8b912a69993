"""How a live stream is cut into segments, packets and blocks."""

import math
from typing import NamedTuple

from rnnadpcm.encoder.spans import MAX_SPAN_SAMPLES
from rnnadpcm.format.block import BLOCK_FRAMES
from rnnadpcm.format.packets.segments import MAX_SEGMENTS
from rnnadpcm.settings import Layout

SEGMENT_MS = 10
"""At most. Half a file's: with no view ahead, a longer step would reach too far before an onset."""


class Sizes(NamedTuple):
    """In frames. Each is a whole number of the one before."""

    segment: int
    packet: int
    block: int


def packet_sizes(layout: Layout, latency_ms: float, block_frames: int | None) -> Sizes:
    most = MAX_SPAN_SAMPLES // layout.channels
    frames = min(math.floor(layout.rate * latency_ms / 1000), most)
    # Segments are equal, so of the numbers of them that would do, take the one that leaves the fewest frames over.
    fewest = math.ceil(frames * 1000 / (layout.rate * SEGMENT_MS))
    segments = min(range(fewest, 2 * fewest + 1), key=lambda count: frames % count)
    segment = frames // segments
    packets = min(block_frames or BLOCK_FRAMES, most, MAX_SEGMENTS * segment) // (segments * segment)
    return Sizes(segment, segments * segment, max(packets, 1) * segments * segment)
