"""Codes a channel of a block as `format.banded` reads it: with a split, pauses and a band envelope."""

from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder import noise_plan
from rnnadpcm.encoder.channel import ChannelEncoder, grid_for, smoother_for
from rnnadpcm.encoder.channel_writer import CodedChannel, write_scaling, write_waveform
from rnnadpcm.encoder.pauses import PauseFinder
from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.encoder.rate import coarseness_for
from rnnadpcm.encoder.search import Search
from rnnadpcm.encoder.split import has_tones_above, sizes_for
from rnnadpcm.format import tiles
from rnnadpcm.format.banded import ENVELOPE_NETWORK, ENVELOPE_SIZE_BYTES, Segmenting, Waveform, lay_out
from rnnadpcm.format.channel import checksum
from rnnadpcm.format.envelope import MAX_SPACING, SPACING_UNIT, level_of
from rnnadpcm.format.grids import Kind, LossyGrid
from rnnadpcm.format.kernels.levels_memory import ABSENT, LOWEST_LEVEL
from rnnadpcm.format.model import Model
from rnnadpcm.format.replay import strands_for
from rnnadpcm.format.tiles import SIZE_UNIT, Flags
from rnnadpcm.runtime.arrays import F4, Doubles, Floats
from rnnadpcm.settings import DEFAULT_QUALITY, Layout, Settings

MOST_BYTES_A_LEVEL = 6
_LEAST_SOUNDING = 0.02
"""A tile with less than this share outside digital silence says too little of the level there."""


class Detail(NamedTuple):
    """How closely the envelope follows the audio. Levels are in units of 3 dB."""

    spacing: float = 1.0
    """At the default quality."""
    spacing_slope: float = 0.25
    """Octaves by which it widens for each octave of coarseness."""
    slack: float = 0.15
    """The share of a spacing by which a level may be off, on top of the half that rounding takes."""
    hold: int = 6
    """Tiles of a pause that share their levels."""
    unheard_db: float = 75
    """Bands this far under the speaker's level need only stay there."""


DETAIL = Detail()


class BandedEncoder(ChannelEncoder):
    def __init__(self, samples: Floats, levels: Doubles, layout: Layout, settings: Settings, model: Model) -> None:
        super().__init__(samples, levels, layout, settings, model)
        full, low = sizes_for(layout, settings)
        self._segmenting = Segmenting(len(samples), full, low)
        # In a quiet pause, short runs of zeros come by chance.
        runs = self._scaling.silences.reshape(-1, 2)
        self._silenced = self._scaling._replace(silences=runs[runs[:, 1] - runs[:, 0] >= full].ravel())
        signal = self._with_margins()
        spectra = tiles.analyse(signal, full, np.ones(tiles.tile_count(len(signal), full), bool))
        if low < full and has_tones_above(spectra, low):
            low, self._segmenting = full, Segmenting(len(samples), full, full)
        if low < full:
            gains = np.full((len(spectra.powers), len(tiles.band_widths(low))), 1, F4)
            signal = tiles.synthesise(spectra, low, gains, np.zeros_like(gains))
        segments, count = self._segmenting.segments, self._segmenting.tiles
        self._low_rate = layout.rate * low // full
        self._segments = np.zeros((segments, low), F4)
        self._segments.ravel()[: self._segmenting.low_count] = signal[: self._segmenting.low_count]
        self._powers = spectra.powers[:count] * np.float32(low / full)
        self._sounding = self._sounding_shares()
        self._tile_levels = self._levels_at(np.minimum(np.arange(max(count, segments)) * full, len(samples) - 1))
        widths = tiles.band_widths(low) / low
        steady = self._powers[:, : len(widths)] / np.maximum(self._sounding, _LEAST_SOUNDING)[:, None]
        self._pauses = PauseFinder(steady, widths, self._tile_levels[:count], 4.0**self._scaling.shift)
        self._last_plan: dict[bytes, tuple[Floats, noise_plan.NoisePlan]] = {}

    def lossy(self, coarseness: float, effort: int) -> CodedChannel:
        writer, envelope_writer = RangeWriter(), RangeWriter()
        waveform, grid = self.write_all_but_levels(writer, coarseness, effort)
        room = envelope_writer.reserve(MOST_BYTES_A_LEVEL * waveform.envelope.decoded.size)
        levels = waveform.envelope.code(envelope_writer.coder, room, self.wanted_levels(waveform, DETAIL.slack))
        envelope = envelope_writer.finish()
        data = len(envelope).to_bytes(ENVELOPE_SIZE_BYTES, "little") + envelope + writer.finish()
        mended = waveform.mended(*waveform.envelope.gains_and_fills(levels), data)
        decoded = self._silenced.silenced(mended, self._layout.depth)
        coded = CodedChannel(bytes([Kind.BANDED]) + checksum(decoded) + data, decoded)
        # Lossless coding has no chance against a split or long pauses.
        if grid and 2 * len(grid.rungs) * grid.segment_size > len(self.samples):
            return self._unless_larger(coded, grid)
        return coded

    def write_all_but_levels(
        self, writer: RangeWriter, coarseness: float, effort: int
    ) -> tuple[Waveform, LossyGrid | None]:
        segmenting, coarser = (
            self._segmenting,
            coarseness - coarseness_for(DEFAULT_QUALITY, "perceptual", self._low_rate),
        )
        spacing = min(max(round(DETAIL.spacing * 2 ** (DETAIL.spacing_slope * coarser) / SPACING_UNIT), 1), MAX_SPACING)
        coded = self._coded_segments(coarser)
        write_scaling(writer, self._silenced)
        sizes = segmenting.full_size // SIZE_UNIT, segmenting.low_size // SIZE_UNIT
        writer.numbers([ENVELOPE_NETWORK + 1, *sizes, spacing, DETAIL.hold])
        changes = np.flatnonzero(np.diff(coded, prepend=True))
        writer.numbers([len(changes) + 1])
        writer.numbers(np.diff(changes, prepend=-1))

        grid, values, steps = None, np.zeros(0, F4), np.zeros(0, F4)
        if coded.any():
            grid, values = self._write_waveform(writer, coded, coarseness, effort)
            steps = grid.quantizer().steps
        return lay_out(segmenting, coded, values, steps, spacing, DETAIL.hold, segmenting.tiles), grid

    def wanted_levels(self, waveform: Waveform, slack: float) -> tuple[Floats, Floats]:
        """The lowest and the highest that would do, for each band of the tiles that are sent."""
        starts, envelope = np.flatnonzero(waveform.sent), waveform.envelope
        sounding = np.add.reduceat(self._sounding, starts)[:, None]
        # Noise fills a whole tile, of which silence and the block's edges then cut a part off.
        shares = np.where(envelope.decoded == ABSENT, np.maximum(sounding, _LEAST_SOUNDING), 1)
        levels = level_of((np.add.reduceat(self._powers, starts) / shares).astype(F4))
        unheard = level_of((self._tile_levels[starts, None] * 10 ** (-DETAIL.unheard_db / 10)).astype(F4))
        leeway = np.where(sounding < _LEAST_SOUNDING, -ABSENT, slack * envelope.spacing * SPACING_UNIT).astype(F4)
        return np.where(levels > unheard, levels - leeway, LOWEST_LEVEL), np.maximum(levels + leeway, unheard)

    def _write_waveform(
        self, writer: RangeWriter, coded: Flags, coarseness: float, effort: int
    ) -> tuple[LossyGrid, Floats]:
        wanted, plan = self._plan_for(coded.tobytes())
        grid = grid_for(plan, coarseness, self._unit)
        quantizer = grid.quantizer()
        beam, strands = self.beam(effort), strands_for(self.model, quantizer, len(wanted))
        path = Search(self.model, quantizer, wanted, beam, plan.shaping, quantizer.steps**-2, False, strands).advance()
        return grid, write_waveform(writer, grid, path, wanted, smoother_for(self._low_rate, "perceptual"))

    def _plan_for(self, flags: bytes) -> tuple[Floats, noise_plan.NoisePlan]:
        if flags not in self._last_plan:
            self._last_plan = {flags: self._make_plan(flags)}
        return self._last_plan[flags]

    def _make_plan(self, flags: bytes) -> tuple[Floats, noise_plan.NoisePlan]:
        coded = np.frombuffer(flags, bool)
        values = self._segments[coded].ravel()[: self._segmenting.samples_in(coded)]
        levels = self._tile_levels[: len(coded)][coded]
        return values, noise_plan.perceptual_plan(values, self._low_rate, self._segmenting.low_size, levels)

    def _coded_segments(self, coarser: float) -> Flags:
        needed = np.flatnonzero(self._pauses.needed_tiles(coarser) & (self._sounding > 0))
        coded = np.zeros(self._segmenting.segments, bool)
        coded[np.clip([needed - 1, needed], 0, len(coded) - 1)] = True
        return coded

    def _with_margins(self) -> Floats:
        """The working values, silence included. On each side they go on smoothly, and fade to nothing."""
        frames, margin = len(self.samples), self._segmenting.margin
        values = np.full(frames, -self._scaling.offset, F4)
        values[self._scaling.sounding(frames)] = self.values
        for start, stop in self._silenced.silences.reshape(-1, 2).tolist():
            values[start:stop] = 0
        signal = np.pad(values, margin, "reflect", reflect_type="odd")
        fade = np.hanning(2 * margin + 1).astype(F4)
        signal[:margin] *= fade[:margin]
        signal[-margin:] *= fade[-margin:]
        return signal

    def _sounding_shares(self) -> Floats:
        """About how much of each tile lies inside the block and outside digital silence."""
        frames, size, _ = self._segmenting
        edges = np.concatenate([[0], self._silenced.silences, [frames]])
        sounded = np.cumsum(np.diff(edges, prepend=0) * (np.arange(len(edges)) % 2))
        hops = np.arange(-1, 2 * self._segmenting.tiles + 1) * (size // 2) - self._segmenting.margin
        shares = np.diff(np.interp(hops, edges, sounded)) / (size // 2)
        return ((shares[:-1:2] + 2 * shares[1::2] + shares[2::2]) / 4).astype(F4)
