"""Lossy coding of a waveform: its steps, and whether a trellis or a beam chooses its values."""

import functools
import math

import numpy as np

from rnnadpcm.encoder.waveform import trellis
from rnnadpcm.encoder.waveform.noise_plan import NoisePlan
from rnnadpcm.encoder.waveform.search import BEAMS, Beam, Path, Search
from rnnadpcm.format.grids import FINE_STEPS, RUNGS, Grid, LossyGrid
from rnnadpcm.format.model import WIDE_FROM_HZ, Model
from rnnadpcm.format.replay import strand_edges, strands_for
from rnnadpcm.format.scaling import FINEST_UNIT
from rnnadpcm.runtime.arrays import Doubles, Floats
from rnnadpcm.settings import Tune

WHITE_RATE_WEIGHT = 0.8
EXACT_BELOW = 1.25
"""A step under this many units is not worth its errors, since the output is rounded to units anyway."""
TRELLIS_BITS, TRELLIS_OCTAVES = (1.15, 1.45, 1.8, 3), (0.46, 0.21, 0.13, 0.05)
"""At these expected bits a sample, a trellis needs steps that are so much larger to spend what the beam would.

With fewer bits the beam does better: its grid moves with the prediction, so index 0 is nearly free.
`experiments.sound.searches` measures both.
"""
BIT_SLOPE, FREE_BITS = 1.142, 0.535
"""A sample takes about so many times `Outlook.bits`, less these. Fitted by `experiments.sound.forecast`, as are:"""
NOISE_SHARE, HALF_NOISE_VARIANCE = 0.062, 0.036
"""White noise has this share of a squared step, and half of that where the speech adds so little to the variance."""


class LossyWaveform:
    """Working values and the noise that is planned for them."""

    def __init__(self, values: Floats, plan: NoisePlan, unit: int | None, tune: Tune) -> None:
        self.values, self.plan, self._tune = values, plan, tune
        self._unit = FINEST_UNIT if unit is None else unit

    @functools.cached_property
    def _outlook(self) -> trellis.Outlook:
        return trellis.Outlook(self.values, self.plan.segment_size)

    def grid(self, coarseness: float, effort: int) -> LossyGrid:
        octaves = self.plan.octaves_at(coarseness)
        grid = self._grid(octaves)
        steps = grid.quantizer().steps
        if steps.min() < trellis.FINEST_STEP or (bits := self._outlook.bits(steps)) < TRELLIS_BITS[0]:
            return grid
        return self._grid(octaves + np.interp(bits, TRELLIS_BITS, TRELLIS_OCTAVES))._replace(trellis=effort)

    def forecast(self, coarseness: float) -> tuple[float, float]:
        """About the bytes and the energy of the error, without any search."""
        steps, size = self._grid(self.plan.octaves_at(coarseness)).quantizer().steps, self.plan.segment_size
        variances = self._outlook.at(steps)[1]
        bits = np.maximum(trellis.bits_for(variances) - FREE_BITS, 0).sum() * BIT_SLOPE
        speech = np.maximum(variances - trellis.PRICING.noise, 0)
        noise = (np.square(steps) * speech / (speech + HALF_NOISE_VARIANCE)).sum() * NOISE_SHARE
        return float(bits) * size / 8, float(noise) * size

    def _grid(self, octaves: Doubles) -> LossyGrid:
        """Steps of about 2^octaves. The rungs move with them, so the size changes smoothly."""
        # np.median would import numpy.ma, which takes as long as coding two seconds of speech.
        fraction = float(np.sort(octaves)[len(octaves) // 2]) % 1
        rungs = np.rint(2 * (octaves - fraction))
        rungs[rungs / 2 + fraction < self._unit + math.log2(EXACT_BELOW)] = 2 * self._unit - 2
        fine = min(round((2**fraction - 1) * FINE_STEPS), FINE_STEPS - 1)
        return LossyGrid(self._unit, self.plan.segment_size, fine, np.clip(rungs, RUNGS[0], RUNGS[-1]).astype(np.int64))

    def path(self, model: Model, grid: LossyGrid, effort: int, keep_snapshots: bool = False) -> Path:
        quantizer, values, shaping = grid.quantizer(), self.values, self.plan.shaping
        strands = strands_for(model, quantizer, len(values))
        if grid.trellis:
            chosen = trellis.nearest_path(values, quantizer, shaping, self._outlook, strand_edges(len(values), strands))
            return Path(model, quantizer, chosen, keep_snapshots, strands).advance()
        beam, weights = lossy_beam(effort, self._tune), quantizer.steps**-2
        return Search(model, quantizer, values, beam, shaping, weights, keep_snapshots, strands).advance()


def lossy_beam(effort: int, tune: Tune) -> Beam:
    beam = BEAMS[effort]
    return beam._replace(rate_weight=beam.rate_weight * WHITE_RATE_WEIGHT) if tune == "snr" else beam


def smoother_for(rate: int, tune: Tune, grid: Grid) -> int:
    return 4 * (isinstance(grid, LossyGrid) and grid.trellis > 0) + 2 * (rate >= WIDE_FROM_HZ) + (tune == "snr")
