"""The band envelope: the stream says how much power each band of each tile should have, and the decoder supplies it.

That mends bands which quantisation weakened, and makes all that is heard above the split and in pauses.
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.kernels.levels_memory import (
    ABSENT,
    BORDER,
    LEVEL_MEMORY,
    LEVEL_ROW,
    LEVEL_WEIGHTS,
    LOWEST_LEVEL,
)
from rnnadpcm.format.kernels.memory import CODER, QUANTIZER
from rnnadpcm.format.tiles import Flags
from rnnadpcm.runtime.arrays import F4, U1, Floats, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

WEIGHTS_FILE = Path(__file__).parents[1] / "models" / "envelope-0.f16"
SPACING_UNIT = 1 / 8
MAX_SPACING = 64
IGNORED_CHANGE = 1 / 8
"""So much of a change in level is left out, so that the network's own errors do not disturb a well-coded band."""
MOST_BOOST = 1.0
"""Gain raises a band by at most this much, and noise makes up the rest."""
FILL_SHARE = 7 / 8
_BEND = np.float32(11 / 32)
"""With this, a parabola follows log2 and its inverse across an octave to within 0.03 dB."""

_CODE_LEVELS = Kernel(
    "rnnadpcm.format.kernels.levels",
    "code_levels",
    (LEVEL_MEMORY, LEVEL_WEIGHTS, F4, F4, F4, F4, F4, CODER, U1, QUANTIZER, LEVEL_ROW),
)
_NOTHING = np.zeros(0, F4)
_NO_ROWS = np.zeros(0, LEVEL_ROW)


@functools.cache
def weights() -> NDArray[Any]:
    return np.frombuffer(WEIGHTS_FILE.read_bytes(), "<f2").astype(F4).view(LEVEL_WEIGHTS)


def level_of(powers: Floats) -> Floats:
    """About log2, from operations that are exact everywhere."""
    halves, exponents = np.frexp(np.maximum(powers, np.float32(2**LOWEST_LEVEL)))
    fractions = 2 * halves - 1
    levels: Floats = (exponents - 1).astype(F4) + (fractions + _BEND * (fractions * (1 - fractions)))
    return levels


def power_of(levels: Floats) -> Floats:
    whole = np.floor(levels)
    fractions = levels - whole
    powers: Floats = np.ldexp(1 + (fractions - _BEND * (fractions * (1 - fractions))), whole.astype(np.int32))
    return powers


def bordered(table: Floats) -> Floats:
    result = np.full([length + 2 * BORDER for length in table.shape], ABSENT, F4)
    result[(slice(BORDER, -BORDER),) * table.ndim] = table
    return result


def sent_tiles(live: Flags, hold: int) -> Flags:
    """The tiles that have levels of their own: the live ones, and in a pause every `hold`th from its first."""
    numbers = np.arange(len(live))
    sent: Flags = live | ((numbers - np.maximum.accumulate(np.where(live, numbers, -1)) - 1) % hold == 0)
    return sent


class Envelope(NamedTuple):
    """What both ends know of the tiles that are sent, before their levels."""

    decoded: Floats
    """The waveform's level in each band. It is absent above the split and in pauses."""
    steps: Floats
    """The level of each tile's step, squared. It is absent in pauses."""
    spacing: int

    def code(
        self,
        coder: NDArray[Any],
        data: NDArray[np.uint8],
        wanted: tuple[Floats, Floats] | None = None,
        kept: NDArray[Any] = _NO_ROWS,
    ) -> Floats:
        """Read the levels, or write ones near to the `wanted` ranges."""
        memory, decoded = aligned_zeros(1, LEVEL_MEMORY), bordered(self.decoded)
        memory["usual"], memory["background"], memory["spacing"] = ABSENT, ABSENT, self.spacing * SPACING_UNIT
        levels = np.full_like(decoded, ABSENT)
        ranges = map(bordered, wanted) if wanted else (_NOTHING, _NOTHING)
        tables = decoded, bordered(self.steps), levels, *ranges
        _CODE_LEVELS(memory, weights(), *tables, coder, data, np.zeros(1, QUANTIZER), kept)
        return levels[BORDER:-BORDER, BORDER:-BORDER]

    def gains_and_fills(self, levels: Floats) -> tuple[Floats, Floats]:
        """What multiplies each cell's power, and the power of the noise that is added to it."""
        present = self.decoded != ABSENT
        decoded = np.where(present, self.decoded, levels)
        change = levels - decoded
        change -= np.clip(change, -IGNORED_CHANGE, IGNORED_CHANGE)
        boost = np.minimum(change, MOST_BOOST)
        rest = (power_of(decoded + change) - power_of(decoded + boost)) * FILL_SHARE
        return power_of(boost) * present, np.where(present, np.maximum(rest, 0), power_of(levels))
