"""A banded channel: a waveform under the split and outside the pauses, and a band envelope over it all.

Its bytes are its kind, its samples' checksum, and range-coded parts: the lower table of levels, the upper one, and
all the rest. They lie apart so that an excerpt needs only the beginning of each.
"""

import zlib
from typing import NamedTuple

import numpy as np

from rnnadpcm.errors import UnsupportedError
from rnnadpcm.format import tiles
from rnnadpcm.format.channel import BODY_START, read_scaling, read_waveform, verify
from rnnadpcm.format.container.fields import Fields
from rnnadpcm.format.envelope import MAX_SPACING, Envelope
from rnnadpcm.format.grids import LossyGrid, check
from rnnadpcm.format.model import Model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.tiles import BAND_EDGES, SIZE_UNIT, SIZES, Flags
from rnnadpcm.runtime.arrays import F4, Floats
from rnnadpcm.settings import Depth

ENVELOPE_NETWORK = 0
MARGINS_A_SEGMENT = 16
"""A margin of 1/16 segment is coded on each side of a block and dropped, so that the split leaves no seam."""


class Segmenting(NamedTuple):
    """How a block is cut into segments: each has `full_size` frames, and `low_size` samples under the split."""

    frames: int
    full_size: int
    low_size: int

    @property
    def margin(self) -> int:
        return self.full_size // MARGINS_A_SEGMENT

    @property
    def low_count(self) -> int:
        return -(-(self.frames + 2 * self.margin) * self.low_size // self.full_size)

    @property
    def segments(self) -> int:
        return -(-self.low_count // self.low_size)

    @property
    def tiles(self) -> int:
        return tiles.tile_count(self.frames + self.margin, self.full_size)

    def samples_in(self, coded: Flags) -> int:
        """How many samples these segments hold. The block's last may be short."""
        lacking = self.segments * self.low_size - self.low_count
        return int(coded.sum()) * self.low_size - (lacking if coded[self.segments - 1 :].any() else 0)

    def live_tiles(self, coded: Flags) -> Flags:
        """The tiles that lie wholly on the `coded` segments. The first and the last segment go on past the block."""
        numbers = np.arange(self.tiles)
        return coded.take(numbers, mode="clip") & coded.take(numbers - 1, mode="clip")


def noise_seed(body: bytes) -> int:
    """Different for each block and channel, at no cost in bytes."""
    return zlib.crc32(body)


def lay_out(segmenting: Segmenting, coded: Flags, sent: Flags, values: Floats, steps: Floats) -> Envelope:
    """Put the coded segments' values in their places, and look at as many tiles as `sent` has."""
    size, live = segmenting.low_size, segmenting.live_tiles(coded)[: len(sent)]
    places, (whole, rest) = np.flatnonzero(coded), divmod(len(values), size)
    signal, placed_steps = np.zeros((segmenting.segments, size), F4), np.zeros(segmenting.segments, F4)
    signal[places[:whole]] = values[: whole * size].reshape(whole, size)
    signal[places[whole : whole + 1], :rest] = values[whole * size :]
    placed_steps[places] = steps
    tile_steps, bands = placed_steps.take(np.arange(len(sent)), mode="clip"), tiles.band_widths(segmenting.full_size)
    return Envelope(tiles.analyse(signal.ravel(), size, live), live, sent, tile_steps, len(bands))


def _read_segments(reader: RangeReader, segments: int) -> Flags:
    """Which segments are coded. Runs of those that are and are not come in turn, and the last fills the block."""
    changes = int(reader.numbers(1)[0]) - 1
    check(changes <= segments, "pause")
    edges = np.cumsum(reader.numbers(changes)) - 1
    check(edges.max(initial=0) < segments, "pause")
    coded: Flags = np.searchsorted(edges, np.arange(segments), "right") % 2 == 0
    return coded


def _read_sent(reader: RangeReader, live: Flags) -> Flags:
    """The tiles that have levels of their own. Those of a pause may last for several tiles."""
    paused, count = np.flatnonzero(~live), int(reader.numbers(1)[0]) - 1
    check(count <= len(paused), "pause")
    firsts = np.cumsum(reader.numbers(count))
    check(firsts.max(initial=-1) < len(paused), "pause")
    sent: Flags = live | np.concatenate([[True], live[:-1]])
    sent[paused[firsts]] = True
    return sent


def read_banded(data: bytes, frames: int, stop: int, depth: Depth, model: Model, predictions: bool = False) -> Floats:
    """The first `stop` decoded samples or, with `predictions`, what was predicted of the waveform."""
    body = Fields(data[BODY_START:], "a block is malformed: its envelope is cut")
    lower_reader, upper_reader, reader = map(RangeReader, (body.sized(), body.sized(), body.rest()))
    scaling = read_scaling(reader, frames)
    network, full, low, lower_spacing, upper_spacing = reader.numbers(5).tolist()
    if network - 1 != ENVELOPE_NETWORK:
        raise UnsupportedError(f"a block uses envelope {network - 1}, which needs a newer rnnadpcm")
    segmenting = Segmenting(frames, full * SIZE_UNIT, low * SIZE_UNIT)
    check(segmenting.full_size in SIZES and segmenting.low_size in SIZES, "segment size")
    check(max(lower_spacing, upper_spacing) <= MAX_SPACING, "spacing")
    check(low == full or (low < full and segmenting.low_size // 2 in BAND_EDGES), "split")
    coded = _read_segments(reader, segmenting.segments)
    sent = _read_sent(reader, segmenting.live_tiles(coded))

    # A tile's levels depend on the waveform of the next tile that has levels of its own.
    heard = segmenting._replace(frames=stop).tiles
    count = min(heard + int(np.append(sent[heard:], True).argmax()) + 1, segmenting.tiles)
    values = steps = np.zeros(0, F4)
    if coded.any():
        grid = LossyGrid.read(reader.numbers, segmenting.samples_in(coded))
        check(grid.segment_size == segmenting.low_size, "segment size")
        wanted = segmenting.samples_in(coded if count == segmenting.tiles else coded[:count])
        values, steps = read_waveform(reader, grid, model, segmenting.samples_in(coded), wanted, predictions)
    envelope = lay_out(segmenting, coded, sent[:count], values, steps)
    if predictions:
        values = tiles.resample(envelope.spectra, segmenting.full_size)
    else:
        lower, upper = envelope.lower_table(lower_spacing).code(lower_reader.coder, lower_reader.data), None
        if low < full:
            upper = envelope.upper_table(lower, upper_spacing).code(upper_reader.coder, upper_reader.data)
        values = envelope.mend(lower, upper, segmenting.full_size, noise_seed(body.data))
    decoded = scaling.silenced(values[segmenting.margin :][:stop], depth)
    if stop == frames and not predictions:
        verify(decoded, data)
    return decoded
