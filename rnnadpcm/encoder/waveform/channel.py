"""The encoder's choices for one channel of one block: its grid, its search, and lossless coding where smaller."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.encoder.waveform import noise_plan, trellis
from rnnadpcm.encoder.waveform.channel_writer import CodedChannel, write_channel
from rnnadpcm.encoder.waveform.fixed_rate import best_grid
from rnnadpcm.encoder.waveform.scaling import to_working
from rnnadpcm.encoder.waveform.search import Beam, Path, Search
from rnnadpcm.encoder.waveform.value_set import ValueSet, find_value_set, most_saved_bits
from rnnadpcm.errors import SettingsError
from rnnadpcm.format.grids import FINE_STEPS, MAX_STEP, RUN_IN, RUNGS, ExactGrid, FixedGrid, Grid, LossyGrid
from rnnadpcm.format.model import WIDE_FROM_HZ, Model
from rnnadpcm.format.replay import strand_edges, strands_for
from rnnadpcm.format.scaling import FINEST_UNIT
from rnnadpcm.runtime.arrays import Doubles, Floats
from rnnadpcm.settings import Layout, Settings, Tune

BEAMS = {1: Beam(1, 0.03, 1), 2: Beam(2, 0.06, 1), 3: Beam(4, 0.078, 1), 4: Beam(10, 0.08, 1), 5: Beam(32, 0.08, 1)}
"""The search at each effort."""
WHITE_RATE_WEIGHT = 0.8
EXACT_BELOW = 1.25
"""A step under this many units is not worth its errors, since the output is rounded to units anyway."""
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
        grid = ExactGrid(unit, min(max_error, int(MAX_STEP / 2.0**unit - 1) // 2))
        return self._unless_larger(self._code(grid), grid)

    def fixed_rate(self, bits: int) -> CodedChannel:
        grid = best_grid(bits, self.values, lambda grid: self.search(grid)[1])
        return self._code(grid, self._settings.effort)

    @property
    def lossy_count(self) -> int:
        """About how many samples `lossy` codes."""
        return len(self.values)

    def lossy(self, coarseness: float, effort: int) -> CodedChannel:
        grid = self.lossy_grid(coarseness)
        return self._unless_larger(self._code(grid, effort), grid)

    def lossy_grid(self, coarseness: float) -> LossyGrid:
        return grid_for(self._plan, coarseness, self._unit)

    def search(self, grid: Grid, effort: int = 1, keep_snapshots: bool = False) -> tuple[Grid, Path]:
        """The path, and the grid with the trellis that it lies on."""
        if isinstance(grid, LossyGrid):
            return self._search_lossy(grid, self.values, self._plan.shaping, effort, keep_snapshots)
        quantizer, values = grid.quantizer(), self.values
        if isinstance(grid, FixedGrid):
            values, size = np.pad(values, (RUN_IN, 0), "reflect"), self._plan.segment_size
            starts = np.arange(0, len(values), size)
            shaping = self._plan.shaping.take(starts // size, axis=0, mode="clip")
            quantizer = quantizer._replace(segment_size=size, steps=quantizer.steps.repeat(len(starts)))
            beam, weights = fixed_rate_beam(effort), fixed_rate_weights(values, size)
            return grid, Search(self.model, quantizer, values, beam, shaping, weights, keep_snapshots).advance()
        strands = strands_for(self.model, quantizer, len(values))
        return grid, Path(self.model, quantizer, values, keep_snapshots, strands).advance()

    def _search_lossy(
        self, grid: LossyGrid, values: Floats, shaping: Floats, effort: int, keep_snapshots: bool = False
    ) -> tuple[LossyGrid, Path]:
        quantizer = grid.quantizer()
        strands, outlook = strands_for(self.model, quantizer, len(values)), trellis.outlook_for(values, quantizer)
        if (
            self._settings.tune == "snr"
            or outlook.bits < trellis.LEAST_BITS
            or quantizer.steps.min() < trellis.FINEST_STEP
        ):
            beam, weights = lossy_beam(effort, self._settings.tune), quantizer.steps**-2
            return grid, Search(
                self.model, quantizer, values, beam, shaping, weights, keep_snapshots, strands
            ).advance()
        grid = grid._replace(trellis=effort)
        quantizer = grid.quantizer()
        chosen = trellis.nearest_path(values, quantizer, shaping, outlook, strand_edges(len(values), strands))
        return grid, Path(self.model, quantizer, chosen, keep_snapshots, strands).advance()

    def _code(self, grid: Grid, effort: int = 1) -> CodedChannel:
        grid, path = self.search(grid, effort)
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
    def _plan(self) -> noise_plan.NoisePlan:
        rate, frames = self._layout.rate, len(self.samples)
        size = noise_plan.segment_size_at(rate)
        levels = self._levels_at(np.arange(frames)[self.sounding][::size])
        if self._settings.tune == "snr":
            return noise_plan.white_plan(rate, levels)
        return noise_plan.perceptual_plan(self.values, rate, size, levels)

    def _levels_at(self, frames: NDArray[np.int64]) -> Doubles:
        """The speaker's level, on the working scale."""
        levels = self._levels[frames * len(self._levels) // len(self.samples)]
        return np.maximum(levels * 4.0**self._scaling.shift, 1e-9)


def lossy_beam(effort: int, tune: Tune) -> Beam:
    beam = BEAMS[effort]
    return beam._replace(rate_weight=beam.rate_weight * WHITE_RATE_WEIGHT) if tune == "snr" else beam


def fixed_rate_beam(effort: int) -> Beam:
    return BEAMS[effort]._replace(rate_weight=0, cutoff=1e6)


def fixed_rate_weights(values: Floats, size: int) -> Floats:
    """At a fixed rate the noise follows the speech whatever is planned, so each segment's errors count against that."""
    powers = np.add.reduceat(np.diff(values, prepend=values[:1]) ** 2, np.arange(0, len(values), size)) / size
    weights: Floats = (100 / (powers + 1e-3)).astype(np.float32)
    return weights


def grid_for(plan: noise_plan.NoisePlan, coarseness: float, unit: int | None) -> LossyGrid:
    """The planned steps times 2^coarseness. The rungs move with them, so the size changes smoothly."""
    unit = FINEST_UNIT if unit is None else unit
    octaves = plan.octaves_at(coarseness)
    # np.median would import numpy.ma, which takes as long as coding two seconds of speech.
    fraction = float(np.sort(octaves)[len(octaves) // 2]) % 1
    rungs = np.rint(2 * (octaves - fraction))
    rungs[rungs / 2 + fraction < unit + math.log2(EXACT_BELOW)] = 2 * unit - 2
    fine = min(round((2**fraction - 1) * FINE_STEPS), FINE_STEPS - 1)
    return LossyGrid(unit, plan.segment_size, fine, np.clip(rungs, RUNGS[0], RUNGS[-1]).astype(np.int64))


def smoother_for(rate: int, tune: Tune, grid: Grid) -> int:
    wide = rate >= WIDE_FROM_HZ
    return 4 + wide if isinstance(grid, LossyGrid) and grid.trellis else 2 * wide + (tune == "snr")
