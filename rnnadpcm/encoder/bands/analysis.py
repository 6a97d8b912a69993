"""What the encoder measures of a channel once: its powers in each band, and its samples under the split."""

import functools
from collections.abc import Iterator

import numpy as np

from rnnadpcm.encoder.bands.envelope import LEAST_SOUNDING, Wanted, wanted_of
from rnnadpcm.encoder.bands.split import suits_a_split
from rnnadpcm.format import tiles
from rnnadpcm.format.banded import Segmenting
from rnnadpcm.format.envelope import Envelope
from rnnadpcm.format.grids import Numbers
from rnnadpcm.format.kernels.levels_memory import BORDER
from rnnadpcm.format.tiles import Flags
from rnnadpcm.runtime.arrays import F4, I8, Doubles, Floats
from rnnadpcm.runtime.loader import Kernel

_ADD_ROWS = Kernel("rnnadpcm.encoder.kernels.background", "add_rows", (F4, I8, F4))


class Bands:
    def __init__(self, values: Floats, silences: Numbers, full: int, low: int) -> None:
        """`values` are a block's working values, which are zero in its `silences`."""
        signal = _with_margins(values, Segmenting(len(values), full, low).margin)
        spectra = tiles.analyse(signal, full, np.ones(tiles.tile_count(len(signal), full), bool))
        if low < full and not suits_a_split(spectra, low):
            low = full
        if low < full:
            signal = tiles.resample(spectra, low)
        self.segmenting = segmenting = Segmenting(len(values), full, low)
        self.segments = np.zeros((segmenting.segments, low), F4)
        self.segments.ravel()[: segmenting.low_count] = signal[: segmenting.low_count]
        self._window_powers = spectra.window_powers[: segmenting.tiles] * np.float32(low / full)
        self._window_sounding = _sounding_shares(segmenting, silences)
        self._powers = self._window_powers[:, 0] + self._window_powers[:, 1]
        self._sounding = self._window_sounding[:, :1] + self._window_sounding[:, 1:]
        self.low_shares: Floats = tiles.band_widths(low).astype(F4) / (low // 2 + 1)
        """Each band's share of the spectrum under the split."""

    def low_powers(self) -> Floats:
        """By tile and band, as they would be if no silence cut into the tile."""
        powers: Floats = self._powers[:, : len(self.low_shares)] / np.maximum(self._sounding, LEAST_SOUNDING)
        return powers

    def segments_under(self, needed: Flags) -> Flags:
        """The segments on which these tiles lie, unless those are silent."""
        heard, coded = needed & (self._sounding[:, 0] > 0), np.zeros(len(self.segments), bool)
        coded[: len(heard)] = heard[: len(coded)]
        coded[: len(heard) - 1] |= heard[1:]
        return coded

    def values_in(self, coded: Flags) -> Floats:
        return self.segments[coded].ravel()[: self.segmenting.samples_in(coded)]

    def wanted_levels(self, envelope: Envelope, speaker: Doubles) -> Iterator[Wanted]:
        """For the lower table and then the upper one, given the speaker's level at each tile."""
        starts, split = np.flatnonzero(envelope.sent), len(self.low_shares)
        speaker, live = speaker[starts, None], envelope.live[:, None]
        powers, sounding = added_rows(self._powers, starts), added_rows(self._sounding, starts)
        # A waveform's power is measured alike at both ends, silence and all.
        yield wanted_of(powers[:, :split], np.where(live, np.float32(2), sounding), speaker)

        first, rows = split - BORDER, envelope.upper_rows
        upper = np.where(live[:, None], self._window_powers[starts, :, first:], powers[:, None, first:])
        sounding = np.where(live, self._window_sounding[starts], sounding)
        yield wanted_of(upper[rows], sounding[rows][:, None], speaker.repeat(1 + envelope.live, axis=0))


def added_rows(table: Floats, starts: Numbers) -> Floats:
    """As `np.add.reduceat`, which is slow for short runs of short rows."""
    sums = np.zeros((len(starts), table.shape[1]), F4)
    _ADD_ROWS(table, starts, sums)
    return sums


@functools.cache
def _fade(margin: int) -> Floats:
    return np.hanning(2 * margin + 1)[:margin].astype(F4)


def _with_margins(values: Floats, margin: int) -> Floats:
    """On each side the values go on smoothly, and fade to nothing."""
    inward = np.arange(margin, 0, -1)
    before, after = (
        (2 * end[0] - end.take(inward, mode="clip")) * _fade(margin)
        for end in (values[: margin + 1], values[: -margin - 2 : -1])
    )
    return np.concatenate([before, values, after[::-1]])


def _sounding_shares(segmenting: Segmenting, silences: Numbers) -> Floats:
    """About how much of each window of each tile lies inside the block and outside digital silence."""
    edges, hop = np.concatenate([[0], silences, [segmenting.frames]]), segmenting.full_size // 2
    sounded = np.zeros(len(edges))
    sounded[1::2] = edges[1::2] - edges[::2]
    hops = np.arange(-1, 2 * segmenting.tiles + 1) * hop - segmenting.margin
    before = np.interp(hops, edges, sounded.cumsum())
    return np.array((before[2:] - before[:-2]) / (2 * hop), F4).reshape(-1, 2)
