"""The encoder's choices for one channel of one block: its grid, its search, and lossless coding where smaller."""

import functools

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.encoder.waveform import noise_plan
from rnnadpcm.encoder.waveform.channel_writer import CodedChannel, write_channel
from rnnadpcm.encoder.waveform.fixed_rate import best_grid, fixed_rate_beam, fixed_rate_weights
from rnnadpcm.encoder.waveform.lossy import LossyWaveform, smoother_for
from rnnadpcm.encoder.waveform.scaling import to_working
from rnnadpcm.encoder.waveform.search import Path, Search
from rnnadpcm.encoder.waveform.value_set import ValueSet, find_value_set, most_saved_bits
from rnnadpcm.errors import SettingsError
from rnnadpcm.format.grids import RUN_IN, ExactGrid, FixedGrid, Grid, LossyGrid
from rnnadpcm.format.model import Model
from rnnadpcm.format.replay import strands_for
from rnnadpcm.format.scaling import FINEST_UNIT
from rnnadpcm.runtime.arrays import Doubles, Floats
from rnnadpcm.settings import Layout, Settings

LOSSLESS_MARGIN_BITS = 0.5
"""Lossless coding is tried as well when it is expected to cost less than this much more a sample."""
LOSSY_SIDE_BITS = 256
"""About what a lossy channel spends before its first index, which counts in a very short one."""


class ChannelEncoder:
    def __init__(self, samples: Floats, levels: Doubles, layout: Layout, settings: Settings, model: Model) -> None:
        self.samples, self._levels = samples, levels
        self._layout, self._settings, self.model = layout, settings, model
        # A bounded error needs all 24 bits of a float32, with none to spare for an offset.
        self.values, self._scaling, self._unit = to_working(samples, centred=settings.mode != "max_error")

    @property
    def sounding(self) -> NDArray[np.bool_] | slice:
        return self._scaling.sounding(len(self.samples))

    @functools.cached_property
    def lossless(self) -> CodedChannel:
        if self._unit is None:
            raise SettingsError("cannot be coded losslessly: the samples are floats finer than 24-bit integers")
        coded = self._code(self.value_set.grid or ExactGrid(self._unit, 0))
        assert np.array_equal(coded.decoded, self.samples)
        return coded

    def bounded(self, max_error: int) -> CodedChannel:
        unit = self._scaling.shift + 1 - int(self._layout.depth)
        if unit < FINEST_UNIT or max_error == 0:
            return self.lossless
        grid = ExactGrid.within(unit, max_error)
        return self._unless_larger(self._code(grid), grid)

    def fixed_rate(self, bits: int) -> CodedChannel:
        grid = best_grid(bits, self.values, self.search)
        return self._code(grid, self._settings.effort)

    @property
    def lossy_count(self) -> int:
        """About how many samples `lossy` codes."""
        return len(self.values)

    def expected_bytes(self, coarseness: float) -> float:
        return self.waveform.forecast(coarseness)[0] + LOSSY_SIDE_BITS / 8

    def expected_noise(self, coarseness: float) -> float:
        return self.waveform.forecast(coarseness)[1] * 4.0**-self._scaling.shift

    def lossy(self, coarseness: float, effort: int) -> CodedChannel:
        grid = self.waveform.grid(coarseness, effort)
        return self._unless_larger(self._code(grid, effort), grid)

    def search(self, grid: Grid, effort: int = 1, keep_snapshots: bool = False) -> Path:
        if isinstance(grid, LossyGrid):
            return self.waveform.path(self.model, grid, effort, keep_snapshots)
        quantizer, values = grid.quantizer(), self.values
        if isinstance(grid, FixedGrid):
            values, size = np.pad(values, (RUN_IN, 0), "reflect"), self.waveform.plan.segment_size
            starts = np.arange(0, len(values), size)
            shaping = self.waveform.plan.shaping.take(starts // size, axis=0, mode="clip")
            quantizer = quantizer._replace(segment_size=size, steps=quantizer.steps.repeat(len(starts)))
            beam, weights = fixed_rate_beam(effort), fixed_rate_weights(values, size)
            return Search(self.model, quantizer, values, beam, shaping, weights, keep_snapshots).advance()
        strands = strands_for(self.model, quantizer, len(values))
        return Path(self.model, quantizer, values, keep_snapshots, strands).advance()

    def _code(self, grid: Grid, effort: int = 1) -> CodedChannel:
        path = self.search(grid, effort)
        choice = smoother_for(self._layout.rate, self._settings.tune, grid)
        return write_channel(self._scaling, grid, path, self.values, choice, len(self.samples), self._layout.depth)

    def _unless_larger(self, coded: CodedChannel, grid: Grid) -> CodedChannel:
        if self._unit is None:
            return coded
        saved_bits = float(np.log2(grid.quantizer().steps).mean()) - self._unit
        saved_bits -= LOSSLESS_MARGIN_BITS + LOSSY_SIDE_BITS / len(self.values)
        if saved_bits < most_saved_bits(self.values, self._unit) and saved_bits < self.value_set.saved_bits:
            return min(self.lossless, coded, key=lambda candidate: len(candidate.data))
        return coded

    @functools.cached_property
    def value_set(self) -> ValueSet:
        return find_value_set(self.values, self._unit)

    @functools.cached_property
    def waveform(self) -> LossyWaveform:
        rate, frames = self._layout.rate, len(self.samples)
        size = noise_plan.segment_size_at(rate)
        levels = self._levels_at(np.arange(frames)[self.sounding][::size])
        if self._settings.tune == "snr":
            plan = noise_plan.white_plan(rate, levels)
        else:
            plan = noise_plan.perceptual_plan(self.values, rate, size, levels)
        return LossyWaveform(self.values, plan, self._unit, self._settings.tune)

    def _levels_at(self, frames: NDArray[np.int64]) -> Doubles:
        """The speaker's level, on the working scale."""
        levels = self._levels[frames * len(self._levels) // len(self.samples)]
        return np.maximum(levels * 4.0**self._scaling.shift, 1e-9)
