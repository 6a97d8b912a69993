"""Codes a channel of a block as `format.banded` reads it: with a split, pauses and a band envelope."""

from collections.abc import Iterator

import numpy as np

from rnnadpcm.encoder.bands import pauses
from rnnadpcm.encoder.bands.analysis import Bands
from rnnadpcm.encoder.bands.envelope import Wanted, sent_tiles, spacings_at, write_levels
from rnnadpcm.encoder.bands.split import sizes_for
from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.encoder.rate import coarseness_for
from rnnadpcm.encoder.waveform import noise_plan
from rnnadpcm.encoder.waveform.channel import ChannelEncoder
from rnnadpcm.encoder.waveform.channel_writer import CodedChannel, write_scaling, write_waveform
from rnnadpcm.encoder.waveform.lossy import LossyWaveform, smoother_for
from rnnadpcm.encoder.waveform.scaling import working_values
from rnnadpcm.format.banded import ENVELOPE_NETWORK, lay_out, noise_seed
from rnnadpcm.format.channel import checksum
from rnnadpcm.format.container.fields import sized
from rnnadpcm.format.envelope import Envelope
from rnnadpcm.format.grids import Kind, LossyGrid
from rnnadpcm.format.model import WIDE_FROM_HZ, Model
from rnnadpcm.format.tiles import SIZE_UNIT, Flags, band_widths
from rnnadpcm.runtime.arrays import F4, Doubles, Floats
from rnnadpcm.settings import DEFAULT_QUALITY, Layout, Settings

LOSSLESS_FROM_SHARE, SHARE_AN_OCTAVE = 0.9, 0.3
"""Lossless coding may be smaller where the waveform has this share of the samples, or less with finer steps."""
OFF_CENTRE = 1 / 3
"""In the background's deviations. An error in the offset counts twice, so this raises a pause by under 1 dB."""
BITS_A_LEVEL = 1.112
"""About. Fitted by `experiments.sound.forecast`."""


def _near_background(offset: float, values: Floats, size: int, grain: int) -> float:
    """A loud sound's mean would leave the pauses off centre, and the envelope would make a rumble of that."""
    segments = values[: len(values) // size * size].reshape(-1, size)
    means, powers = np.einsum("sn->s", segments) / size, np.einsum("sn,sn->s", segments, segments) / size
    if not powers.any():
        return offset
    variances = np.maximum(powers - means * means, 0) + grain**2
    weights = (powers > 0) / variances.astype(np.float64)
    centre, spread = (weights * means).sum() / weights.sum(), np.sqrt((weights * variances).sum() / weights.sum())
    return float(np.clip(offset, centre - OFF_CENTRE * spread, centre + OFF_CENTRE * spread))


class BandedEncoder(ChannelEncoder):
    def __init__(self, samples: Floats, levels: Doubles, layout: Layout, settings: Settings, model: Model) -> None:
        super().__init__(samples, levels, layout, settings, model)
        full, low = sizes_for(layout, settings)
        # In a quiet pause, short runs of zeros come by chance.
        runs = self._scaling.silences.reshape(-1, 2)
        runs = runs[runs[:, 1] - runs[:, 0] >= full]
        sounding = len(samples) - int((runs[:, 1] - runs[:, 0]).sum())
        # They count in the mean, then, which keeps to multiples of the unit.
        grain = 1 << max(self._unit or 0, 0)
        mean, uncentred = self._scaling.offset * len(self.values) / sounding, self._scaling._replace(offset=0)
        offset = round(_near_background(mean, working_values(samples, uncentred), full, grain) / grain) * grain
        self._silenced = self._scaling._replace(offset=offset, silences=runs.ravel())
        values = working_values(samples, self._silenced)
        for start, stop in runs.tolist():
            values[start:stop] = 0

        self._bands = bands = Bands(values, runs.ravel(), full, low)
        self._low_rate = layout.rate * bands.segmenting.low_size // full
        self._speaker = self._levels_at(np.minimum(np.arange(bands.segmenting.tiles) * full, len(samples) - 1))
        self._pauses = pauses.PauseFinder(bands, self._speaker, 4.0**self._scaling.shift)
        self._rule = pauses.WIDE_RULE if self._low_rate >= WIDE_FROM_HZ else pauses.NARROW_RULE
        self._waveforms: dict[bytes, LossyWaveform] = {}

    @property
    def lossy_count(self) -> int:
        return self._bands.segmenting.samples_in(self._bands.segments_under(self._pauses.judge(self._rule, 0)[0]))

    def expected_bytes(self, coarseness: float) -> float:
        (coded, live, sent), segmenting = self._flags(coarseness), self._bands.segmenting
        lower, bands = len(band_widths(segmenting.low_size)), len(band_widths(segmenting.full_size))
        levels = int(sent.sum()) * bands + int(live.sum()) * (bands - lower)
        return levels * BITS_A_LEVEL / 8 + (self._waveform_in(coded).forecast(coarseness)[0] if coded.any() else 0)

    def lossy(self, coarseness: float, effort: int) -> CodedChannel:
        writer, segmenting = RangeWriter(), self._bands.segmenting
        envelope, grid = self.write_all_but_levels(writer, coarseness, effort)
        (lower_spacing, upper_spacing), wanted = spacings_at(self._coarser(coarseness)), self.wanted_levels(envelope)
        lower_data, lower = write_levels(envelope.lower_table(lower_spacing), next(wanted))
        upper_data, upper = b"", None
        if segmenting.low_size < segmenting.full_size:
            upper_data, upper = write_levels(envelope.upper_table(lower, upper_spacing), next(wanted))
        data = sized(lower_data) + sized(upper_data) + writer.finish()
        mended = envelope.mend(lower, upper, segmenting.full_size, noise_seed(data))
        decoded = self._silenced.silenced(mended[segmenting.margin :][: segmenting.frames], self._layout.depth)
        coded = CodedChannel(bytes([Kind.BANDED]) + checksum(decoded) + data, decoded)
        least = (LOSSLESS_FROM_SHARE + SHARE_AN_OCTAVE * min(self._coarser(coarseness), 0)) * len(self.values)
        if grid and segmenting.low_size == segmenting.full_size and len(grid.rungs) * grid.segment_size > least:
            return self._unless_larger(coded, grid)
        return coded

    def write_all_but_levels(
        self, writer: RangeWriter, coarseness: float, effort: int
    ) -> tuple[Envelope, LossyGrid | None]:
        segmenting, coarser = self._bands.segmenting, self._coarser(coarseness)
        coded, live, sent = self._flags(coarseness)
        write_scaling(writer, self._silenced)
        sizes = segmenting.full_size // SIZE_UNIT, segmenting.low_size // SIZE_UNIT
        writer.numbers([ENVELOPE_NETWORK + 1, *sizes, *spacings_at(coarser)])
        runs = np.diff(np.flatnonzero(np.diff(coded, prepend=True)), prepend=-1)
        for lengths in runs, np.diff(np.flatnonzero(sent[~live])):
            writer.numbers([len(lengths) + 1])
            writer.numbers(lengths)
        grid, values, steps = None, np.zeros(0, F4), np.zeros(0, F4)
        if coded.any():
            waveform = self._waveform_in(coded)
            grid = waveform.grid(coarseness, effort)
            path, choice = waveform.path(self.model, grid, effort), smoother_for(self._low_rate, "perceptual", grid)
            values = write_waveform(writer, grid, path, waveform.values, choice)
            steps = path.quantizer.steps
        return lay_out(segmenting, coded, sent, values, steps), grid

    def wanted_levels(self, envelope: Envelope) -> Iterator[Wanted]:
        return self._bands.wanted_levels(envelope, self._speaker)

    def _coarser(self, coarseness: float) -> float:
        """Octaves by which the steps are larger than the default's."""
        return coarseness - coarseness_for(DEFAULT_QUALITY, "perceptual", self._layout.rate)

    def _flags(self, coarseness: float) -> tuple[Flags, Flags, Flags]:
        """The segments that are coded, the tiles that are live, and those whose levels are sent."""
        needed, detailed = self._pauses.judge(self._rule, self._coarser(coarseness))
        coded = self._bands.segments_under(needed)
        live = self._bands.segmenting.live_tiles(coded)
        return coded, live, sent_tiles(live | detailed)

    def _waveform_in(self, coded: Flags) -> LossyWaveform:
        if (key := coded.tobytes()) not in self._waveforms:
            wanted, size = self._bands.values_in(coded), self._bands.segmenting.low_size
            levels = self._pauses.plan_levels().take(np.flatnonzero(coded), mode="clip")
            plan = noise_plan.perceptual_plan(wanted, self._low_rate, size, levels)
            self._waveforms = {key: LossyWaveform(wanted, plan, self._unit, "perceptual")}
        return self._waveforms[key]
