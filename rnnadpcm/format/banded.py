"""A banded channel: a waveform under the split and outside the pauses, and a band envelope over it all.

Its bytes are its kind, its samples' checksum, the envelope's size, the envelope, and the rest. The last two are
range-coded apart, so that an excerpt needs only the beginning of each.
"""

import zlib
from typing import NamedTuple

import numpy as np

from rnnadpcm.errors import UnsupportedError
from rnnadpcm.format import tiles
from rnnadpcm.format.channel import read_scaling, read_waveform, verify
from rnnadpcm.format.envelope import MAX_SPACING, Envelope, level_of, sent_tiles
from rnnadpcm.format.grids import LossyGrid, check
from rnnadpcm.format.kernels.levels_memory import ABSENT
from rnnadpcm.format.model import Model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.tiles import BAND_EDGES, SIZE_UNIT, SIZES, Flags, Spectra
from rnnadpcm.runtime.arrays import F4, Floats
from rnnadpcm.settings import Depth

ENVELOPE_SIZE_BYTES = 3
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


class Waveform(NamedTuple):
    """The decoded waveform as tiles, and the envelope that goes with it."""

    segmenting: Segmenting
    spectra: Spectra
    sent: Flags
    envelope: Envelope

    def mended(self, gains: Floats, fills: Floats, data: bytes) -> Floats:
        """The block's working values, given those of the sent tiles. The channel's `data` seeds the noise."""
        rows = np.cumsum(self.sent) - 1
        values = tiles.synthesise(self.spectra, self.segmenting.full_size, gains[rows], fills[rows], zlib.crc32(data))
        return values[self.segmenting.margin :][: self.segmenting.frames]


def lay_out(
    segmenting: Segmenting, coded: Flags, values: Floats, steps: Floats, spacing: int, hold: int, count: int
) -> Waveform:
    """Put the coded segments' values in their places, and look at the first `count` tiles."""
    size, live = segmenting.low_size, segmenting.live_tiles(coded)[:count]
    places = np.flatnonzero(coded)
    whole, rest = divmod(len(values), size)
    signal = np.zeros((segmenting.segments, size), F4)
    signal[places[:whole]] = values[: whole * size].reshape(whole, size)
    signal[places[whole : whole + 1], :rest] = values[whole * size :]
    spectra, sent = tiles.analyse(signal.ravel(), size, live), sent_tiles(live, hold)

    step_levels = np.zeros(segmenting.segments, F4)
    step_levels[places] = level_of(steps * steps)
    step_levels = np.where(live, step_levels.take(np.arange(count), mode="clip"), np.float32(ABSENT))
    decoded = np.full((count, len(tiles.band_widths(segmenting.full_size))), ABSENT, F4)
    decoded[live, : spectra.powers.shape[1]] = level_of(spectra.powers[live])
    return Waveform(segmenting, spectra, sent, Envelope(decoded[sent], step_levels[sent], spacing))


def _read_segments(reader: RangeReader, segments: int) -> Flags:
    """Which segments are coded. Runs of those that are and are not come in turn, and the last fills the block."""
    changes = int(reader.numbers(1)[0]) - 1
    check(changes <= segments, "pause")
    edges = np.cumsum(reader.numbers(changes)) - 1
    check(edges.max(initial=0) < segments, "pause")
    coded: Flags = np.searchsorted(edges, np.arange(segments), "right") % 2 == 0
    return coded


def read_banded(data: bytes, frames: int, stop: int, depth: Depth, model: Model, predictions: bool = False) -> Floats:
    """The first `stop` decoded samples or, with `predictions`, what was predicted of the waveform."""
    start = 5 + ENVELOPE_SIZE_BYTES
    end = start + int.from_bytes(data[5:start], "little")
    check(end <= len(data), "envelope")
    reader, envelope_reader = RangeReader(data[end:]), RangeReader(data[start:end])
    scaling = read_scaling(reader, frames)
    network, full, low, spacing, hold = reader.numbers(5).tolist()
    if network - 1 != ENVELOPE_NETWORK:
        raise UnsupportedError(f"a block uses envelope {network - 1}, which needs a newer rnnadpcm")
    segmenting = Segmenting(frames, full * SIZE_UNIT, low * SIZE_UNIT)
    check(segmenting.full_size in SIZES and segmenting.low_size in SIZES and spacing <= MAX_SPACING, "envelope")
    check(low == full or (low < full and segmenting.low_size // 2 in BAND_EDGES), "split")
    coded = _read_segments(reader, segmenting.segments)

    # A tile's levels depend on the next tile's waveform.
    count = min(segmenting._replace(frames=stop).tiles + 1, segmenting.tiles)
    values = steps = np.zeros(0, F4)
    if coded.any():
        grid = LossyGrid.read(reader.numbers, segmenting.samples_in(coded))
        check(grid.segment_size == segmenting.low_size, "segment size")
        wanted = segmenting.samples_in(coded if count == segmenting.tiles else coded[:count])
        values = read_waveform(reader, grid, model, segmenting.samples_in(coded), wanted, predictions)
        steps = grid.quantizer().steps
    waveform = lay_out(segmenting, coded, values, steps, spacing, hold, count)
    if predictions:
        gains = (waveform.envelope.decoded != ABSENT).astype(F4)
        fills = np.zeros_like(gains)
    else:
        levels = waveform.envelope.code(envelope_reader.coder, envelope_reader.data)
        gains, fills = waveform.envelope.gains_and_fills(levels)
    decoded = scaling.silenced(waveform.mended(gains, fills, data[5:])[:stop], depth)
    if stop == frames and not predictions:
        verify(decoded, data)
    return decoded
