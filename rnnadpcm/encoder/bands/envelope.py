"""How closely the band envelope follows the audio."""

from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.format.envelope import SPACING_UNIT, Table, level_of
from rnnadpcm.format.kernels.levels_memory import HIGHEST_LEVEL, LOWEST_LEVEL
from rnnadpcm.format.tiles import Flags
from rnnadpcm.runtime.arrays import F4, Doubles, Floats

MOST_BYTES_A_LEVEL = 6
LEAST_SOUNDING = 0.02
"""Less of a window than this, outside digital silence, says too little of the level there."""
WIDEST_SPACING = 24
"""9 dB, in the format's units. Wider ones sound worse than the waveform that they pay for."""
HOLD = 8
"""Tiles of a long pause that share their levels."""
UNHEARD_DB = 75
"""Bands this far under the speaker's level need only stay there."""


class Detail(NamedTuple):
    """Levels are in units of 3 dB. Fitted by `experiments.sound`."""

    lower_spacing: float = 1.0
    upper_spacing: float = 1.1
    """At the default quality."""
    spacing_slope: float = 0.35
    """Octaves by which they widen for each octave of coarseness."""
    slack: float = 0.12
    """The share of a spacing by which a level may be off, on top of the half that rounding takes."""
    upper_bias: float = -0.28
    """Windows and bands smear noise into the valleys above the split, so it is sent a little low."""


DETAIL = Detail()


class Wanted(NamedTuple):
    """The range of levels that would do, for each cell of a table."""

    lows: Floats
    highs: Floats


def spacings_at(coarser: float) -> list[int]:
    """The lower table's and the upper's, when the steps are `coarser` by so many octaves than the default's."""
    scale = 2 ** (DETAIL.spacing_slope * coarser) / SPACING_UNIT
    return [min(max(round(each * scale), 1), WIDEST_SPACING) for each in (DETAIL.lower_spacing, DETAIL.upper_spacing)]


def sent_tiles(detailed: Flags) -> Flags:
    """Those, and the first of every few tiles between them."""
    numbers = np.arange(len(detailed))
    since = numbers - np.maximum.accumulate(np.where(detailed, numbers, -1))
    sent: Flags = detailed | ((since - 1) % HOLD == 0)
    return sent


def wanted_of(powers: Floats, sounding: Floats, speaker: Doubles) -> Wanted:
    """`powers` are sums over windows, of which so many are `sounding`: silence will cut the noise in the others."""
    levels = level_of(np.divide(powers, np.maximum(sounding, LEAST_SOUNDING), dtype=F4))
    unheard = level_of((speaker * 10 ** (-UNHEARD_DB / 10)).astype(F4))
    # Any level will do only where not one sample is left to carry it.
    unheard[sounding == 0] = HIGHEST_LEVEL
    may_be_lower = (levels < unheard) | (sounding < LEAST_SOUNDING)
    return Wanted(np.where(may_be_lower, np.float32(LOWEST_LEVEL), levels), np.maximum(levels, unheard))


def with_slack(table: Table, wanted: Wanted) -> Wanted:
    slack, bias = DETAIL.slack * table.spacing * SPACING_UNIT, DETAIL.upper_bias * table.upper
    return Wanted(wanted.lows + np.float32(bias - slack), wanted.highs + np.float32(bias + slack))


def write_levels(table: Table, wanted: Wanted) -> tuple[bytes, Floats]:
    writer = RangeWriter()
    levels = table.code(writer.coder, writer.reserve(MOST_BYTES_A_LEVEL * table.known.size), with_slack(table, wanted))
    return writer.finish(), levels
