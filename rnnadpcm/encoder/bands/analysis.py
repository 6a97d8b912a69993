"""What the encoder measures of a channel once: its powers in each band, and its samples under the split."""

import numpy as np

from rnnadpcm.encoder.bands.envelope import LEAST_SOUNDING, Wanted, wanted_of
from rnnadpcm.encoder.bands.split import suits_a_split
from rnnadpcm.format import tiles
from rnnadpcm.format.banded import Segmenting
from rnnadpcm.format.envelope import Envelope
from rnnadpcm.format.grids import Numbers
from rnnadpcm.format.kernels.levels_memory import BORDER
from rnnadpcm.format.tiles import Flags
from rnnadpcm.runtime.arrays import F4, Doubles, Floats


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
        self._powers = spectra.window_powers[: segmenting.tiles] * np.float32(low / full)
        self._sounding = _sounding_shares(segmenting, silences)
        self.low_shares: Doubles = tiles.band_widths(low) / (low // 2 + 1)
        """Each band's share of the spectrum under the split."""

    def low_powers(self) -> Floats:
        """By tile and band, as they would be if no silence cut into the tile."""
        sums = self._powers[:, 0, : len(self.low_shares)] + self._powers[:, 1, : len(self.low_shares)]
        powers: Floats = sums / np.maximum(self._sounding.sum(axis=1, keepdims=True), LEAST_SOUNDING)
        return powers

    def segments_under(self, needed: Flags) -> Flags:
        """The segments on which these tiles lie, unless those are silent."""
        numbers, coded = np.flatnonzero(needed & self._sounding.any(axis=1)), np.zeros(len(self.segments), bool)
        coded[np.clip([numbers - 1, numbers], 0, len(coded) - 1)] = True
        return coded

    def values_in(self, coded: Flags) -> Floats:
        return self.segments[coded].ravel()[: self.segmenting.samples_in(coded)]

    def wanted_levels(self, envelope: Envelope, speaker: Doubles) -> tuple[Wanted, Wanted]:
        """For the lower table and the upper one, given the speaker's level at each tile."""
        starts, split = np.flatnonzero(envelope.sent), len(self.low_shares)
        speaker, live, rows = speaker[starts, None], envelope.live[:, None], envelope.upper_rows
        powers = np.add.reduceat(self._powers[:, 0] + self._powers[:, 1], starts)
        sounding = np.add.reduceat(self._sounding.sum(axis=1, keepdims=True), starts)
        # A waveform's power is measured alike at both ends, silence and all.
        lower = wanted_of(powers[:, :split], np.where(live, np.float32(2), sounding), speaker)

        upper = np.where(live[:, None], self._powers[starts, :, split - BORDER :], powers[:, None, split - BORDER :])
        sounding = np.where(live, self._sounding[starts], sounding)
        return lower, wanted_of(upper[rows], sounding[rows][:, None], speaker.repeat(rows.sum(axis=1), axis=0))


def _with_margins(values: Floats, margin: int) -> Floats:
    """On each side the values go on smoothly, and fade to nothing."""
    signal, fade = np.pad(values, margin, "reflect", reflect_type="odd"), np.hanning(2 * margin + 1).astype(F4)
    signal[:margin] *= fade[:margin]
    signal[-margin:] *= fade[-margin:]
    return signal


def _sounding_shares(segmenting: Segmenting, silences: Numbers) -> Floats:
    """About how much of each window of each tile lies inside the block and outside digital silence."""
    edges, hop = np.concatenate([[0], silences, [segmenting.frames]]), segmenting.full_size // 2
    sounded = np.cumsum(np.diff(edges, prepend=0) * (np.arange(len(edges)) % 2))
    hops = np.arange(-1, 2 * segmenting.tiles + 1) * hop - segmenting.margin
    shares = np.diff(np.interp(hops, edges, sounded)) / hop
    return ((shares[:-1] + shares[1:]) / 2).astype(F4).reshape(-1, 2)
