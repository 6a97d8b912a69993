"""Choosing a channel's scale and grid from one segment, and noticing when a later one does not fit them.

A file's encoder sees a whole block first. This one takes the coarsest grid that holds what it has, and starts afresh
on the rare segment that proves it wrong.
"""

import functools
import math

import numpy as np

from rnnadpcm.audio import pcm
from rnnadpcm.errors import SettingsError
from rnnadpcm.format.grids import MAX_STEP, ExactGrid, FixedGrid, Grid, SetGrid
from rnnadpcm.format.packets.segments import Setup, ladder
from rnnadpcm.format.scaling import FINEST_UNIT, NATIVE_SHIFT, SHIFTS
from rnnadpcm.runtime.arrays import Doubles, Floats
from rnnadpcm.settings import Depth, Settings

FULL_SCALE = 2.0**NATIVE_SHIFT
FAINTEST_PEAK = 2.0**-3
"""On the working scale. Under this, the predictor's own dither and the finest step would drown a signal."""
FAINT_HEADROOM_OCTAVES = 7
"""A faint signal is put in the middle of the working scale, since it may be a pause."""


def choose_setup(samples: Floats, peak: float, settings: Settings, depth: Depth) -> Setup:
    """For a segment that is not all zeros."""
    shift = NATIVE_SHIFT
    if not _in_range(peak * FULL_SCALE):
        headroom = FAINT_HEADROOM_OCTAVES if peak < 1 else 0
        shift = min(NATIVE_SHIFT - math.frexp(peak)[1] - headroom, SHIFTS[-1])
    unit = shift + 1 - int(depth) if depth.isdigit() else FINEST_UNIT - 1
    if settings.mode == "bits":
        return Setup(shift, FixedGrid(int(settings.value)))
    if settings.mode not in ("lossless", "max_error"):
        return Setup(shift, ladder(max(unit, FINEST_UNIT)))
    if settings.value and unit >= FINEST_UNIT:
        return Setup(shift, ExactGrid(unit, min(int(settings.value), int(MAX_STEP / 2.0**unit - 1) // 2)))
    return Setup(shift, _exact_grid(samples * np.float64(2.0**shift)))


def fits(setup: Setup, values: Doubles, peak: float) -> bool:
    """Whether a segment, on the setup's working scale, can be coded with it."""
    if not (_in_range(peak) or (peak < FAINTEST_PEAK and setup.shift == SHIFTS[-1])):
        return False
    grid = setup.grid
    if isinstance(grid, SetGrid):
        return _holds(grid, values)
    if isinstance(grid, ExactGrid) and not grid.max_error:
        units = values * 2.0**-grid.unit
        return bool((units == np.rint(units)).all())
    return True


def _in_range(peak: float) -> bool:
    return FAINTEST_PEAK <= peak <= FULL_SCALE


def _exact_grid(values: Doubles) -> Grid:
    if companded := next((grid for grid in _g711_grids() if _holds(grid, values)), None):
        return companded
    fine = values * 2.0**-FINEST_UNIT
    integers = fine.astype(np.int32)
    if not np.array_equal(integers, fine):
        raise SettingsError("cannot be coded exactly with a latency: the samples are finer than 24-bit integers")
    bits = int(np.bitwise_or.reduce(integers))
    return ExactGrid(FINEST_UNIT + (bits & -bits).bit_length() - 1, 0)


def _holds(grid: SetGrid, values: Doubles) -> bool:
    units = values * 2.0**-grid.unit
    return bool((grid.values.take(grid.values.searchsorted(units), mode="clip") == units).all())


@functools.cache
def _g711_grids() -> list[SetGrid]:
    """Mu-law's values are multiples of 4, and A-law's of 8."""
    grids = []
    for name, unit in ("ULAW", 2), ("ALAW", 3):
        values = pcm.unpack(bytes(range(256)), pcm.Encoding(name)) * 2 ** (NATIVE_SHIFT - unit)
        grids.append(SetGrid(unit, np.array(sorted(set(values.tolist())), np.int64)))
    return grids
