"""Choosing a channel's scale and grid from one segment, and noticing when a later one does not fit them.

A file's encoder sees a whole block first. This one takes the coarsest grid that holds what it has, and starts afresh
on the rare segment that proves it wrong.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.waveform.scaling import largest_unit
from rnnadpcm.errors import SettingsError
from rnnadpcm.format import pcm
from rnnadpcm.format.grids import ExactGrid, FixedGrid, SetGrid
from rnnadpcm.format.packets.segments import Setup, every_rung
from rnnadpcm.format.scaling import FINEST_UNIT, NATIVE_SHIFT, SHIFTS
from rnnadpcm.runtime.arrays import Doubles, Floats
from rnnadpcm.settings import Depth, Settings

FULL_SCALE = 2.0**NATIVE_SHIFT
FAINTEST_PEAK = 2.0**-3
"""On the working scale. Under this, the predictor's own dither and the finest step would drown a signal."""
FAINT_HEADROOM_OCTAVES = 7
"""A faint signal is put in the middle of the working scale, since it may be a pause."""
G711_FINEST_STEP = 3
"""As a power of two: near zero, its values are multiples of 8."""


class Guess(NamedTuple):
    setup: Setup
    source: ExactGrid | SetGrid | None = None
    """The values that the setup expects, unless it serves any that the depth allows."""

    def fits(self, values: Doubles, peak: float) -> bool:
        """Whether a segment, on the working scale, can be coded with this setup."""
        in_range = _in_range(peak) or (peak < FAINTEST_PEAK and self.setup.shift == SHIFTS[-1])
        return in_range and (self.source is None or _holds(self.source, values))


def guess_setup(samples: Floats, peak: float, settings: Settings, depth: Depth) -> Guess:
    """From a segment that is not all zeros."""
    shift = NATIVE_SHIFT
    if not _in_range(peak * FULL_SCALE):
        headroom = FAINT_HEADROOM_OCTAVES if peak < 1 else 0
        shift = min(NATIVE_SHIFT - math.frexp(peak)[1] - headroom, SHIFTS[-1])
    if settings.mode == "bits":
        return Guess(Setup(shift, FixedGrid(int(settings.value))))
    unit = shift + 1 - int(depth) if depth.isdigit() else FINEST_UNIT - 1
    if settings.mode == "max_error" and settings.value and unit >= FINEST_UNIT:
        return Guess(Setup(shift, ExactGrid.within(unit, int(settings.value))))
    source = _exact_grid(samples * np.float64(2.0**shift))
    expected = None if isinstance(source, ExactGrid) and source.unit == unit else source
    if settings.mode not in ("lossless", "max_error"):
        # Steps finer than the source's own would cost more than keeping it exactly.
        finest = FINEST_UNIT if source is None else G711_FINEST_STEP if isinstance(source, SetGrid) else source.unit
        return Guess(Setup(shift, every_rung(finest)), expected)
    if source is None:
        raise SettingsError("cannot be coded exactly with a latency: the samples are finer than 24-bit integers")
    return Guess(Setup(shift, source), expected)


def _in_range(peak: float) -> bool:
    return FAINTEST_PEAK <= peak <= FULL_SCALE


def _exact_grid(values: Doubles) -> ExactGrid | SetGrid | None:
    if companded := next((grid for grid in _g711_grids() if _holds(grid, values)), None):
        return companded
    unit = largest_unit(values * 2.0**-FINEST_UNIT)
    return None if unit is None else ExactGrid(unit, 0)


def _holds(grid: ExactGrid | SetGrid, values: Doubles) -> bool:
    units = values * 2.0**-grid.unit
    if isinstance(grid, ExactGrid):
        return not np.count_nonzero(units != np.rint(units))
    return not np.count_nonzero(units != grid.values.take(grid.values.searchsorted(units), mode="clip"))


@functools.cache
def _g711_grids() -> list[SetGrid]:
    """Mu-law's values are multiples of 4, and A-law's of 8."""
    grids = []
    for name, unit in ("ULAW", 2), ("ALAW", 3):
        values = pcm.unpack(bytes(range(256)), pcm.Encoding(name)) * 2 ** (NATIVE_SHIFT - unit)
        grids.append(SetGrid(unit, np.array(sorted(set(values.tolist())), np.int64)))
    return grids
