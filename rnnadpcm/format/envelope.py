"""The band envelope: the stream says how much power each band of each tile should have, and the decoder supplies it.

That mends bands which quantisation weakened, and makes all that is heard above the split and in pauses.
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.kernels.levels_memory import ABSENT, BORDER, LEVEL_MEMORY, LEVEL_ROW, LEVEL_WEIGHTS
from rnnadpcm.format.kernels.memory import CODER, QUANTIZER
from rnnadpcm.format.tiles import Flags, Spectra, synthesise
from rnnadpcm.runtime.arrays import F4, U1, Floats, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

_WEIGHTS_FILE = Path(__file__).parents[1] / "models" / "envelope-0.f16"
SPACING_UNIT = 1 / 8
MAX_SPACING = 64
CLEAR_LEVEL = 9.0
"""A band that stands this far above the step has lost too little to send."""

_CODE_LEVELS = Kernel(
    "rnnadpcm.format.kernels.levels",
    "code_levels",
    (LEVEL_MEMORY, LEVEL_WEIGHTS, F4, F4, F4, F4, F4, CODER, U1, QUANTIZER, LEVEL_ROW),
)
_LEVELS_OF = Kernel("rnnadpcm.format.kernels.mending", "levels_of", (F4, F4))
_MEND = Kernel("rnnadpcm.format.kernels.mending", "mend", (F4, F4, F4, F4))
_ABSENT = np.float32(ABSENT)
_NOTHING = np.zeros(0, F4)
_NO_ROWS = np.zeros(0, LEVEL_ROW)


@functools.cache
def weights() -> NDArray[Any]:
    """For the lower and the upper table, and in each for rows outside and inside pauses."""
    return np.frombuffer(_WEIGHTS_FILE.read_bytes(), "<f2").astype(F4).view(LEVEL_WEIGHTS).reshape(2, 2)


def level_of(powers: Floats) -> Floats:
    """About log2, from operations that are exact everywhere."""
    levels = np.empty(powers.shape, F4)
    _LEVELS_OF(np.ascontiguousarray(powers), levels)
    return levels


def mending(wanted: Floats, decoded: Floats) -> tuple[Floats, Floats]:
    """The gains and the powers of noise that bring the `decoded` levels, which may be absent, to the `wanted` ones."""
    gains, fills = np.empty((2, *wanted.shape), F4)
    _MEND(np.ascontiguousarray(wanted), decoded, gains, fills)
    return gains, fills


def bordered(table: Floats) -> Floats:
    result = np.empty([length + 2 * BORDER for length in table.shape], F4)
    result.fill(ABSENT)
    result[(slice(BORDER, -BORDER),) * table.ndim] = table
    return result


class Table(NamedTuple):
    """What both ends know of a table of levels before it is coded. Each band is a column."""

    upper: bool
    known: Floats
    """Levels that are not sent. The others are absent."""
    decoded: Floats
    """The waveform's levels, where there is one."""
    steps: Floats
    """The level of each row's step, squared. It is absent in pauses."""
    spacing: int

    def code(
        self,
        coder: NDArray[Any],
        data: NDArray[np.uint8],
        wanted: tuple[Floats, Floats] | None = None,
        kept: NDArray[Any] = _NO_ROWS,
    ) -> Floats:
        """Read the levels, or write ones near to the `wanted` ranges."""
        memory, levels = aligned_zeros(1, LEVEL_MEMORY), bordered(self.known)
        memory["usual"], memory["background"], memory["spacing"] = ABSENT, ABSENT, self.spacing * SPACING_UNIT
        ranges = map(bordered, wanted) if wanted else (_NOTHING, _NOTHING)
        tables = bordered(self.decoded), bordered(self.steps), levels, *ranges
        _CODE_LEVELS(memory, weights()[int(self.upper)], *tables, coder, data, np.zeros(1, QUANTIZER), kept)
        return levels[BORDER:-BORDER, BORDER:-BORDER]


class Envelope:
    """The tables of the tiles that are `sent`. Each of the others repeats the one before it.

    The lower table has a row for each. The upper one, above the split, has two for a `live` tile: one for each window.
    """

    def __init__(self, spectra: Spectra, live: Flags, sent: Flags, steps: Floats, bands: int) -> None:
        self.spectra, self.sent, self._bands = spectra, sent, bands
        self.live: Flags = live[sent]
        self._steps, self._decoded = level_of(np.square(steps[sent])), level_of(spectra.powers.compress(sent, axis=0))
        self._steps[~self.live] = self._decoded[~self.live] = ABSENT

    @functools.cached_property
    def upper_rows(self) -> Flags:
        return np.stack([np.ones_like(self.live), self.live], axis=1)

    def lower_table(self, spacing: int) -> Table:
        clear = self._decoded - self._steps[:, None] > CLEAR_LEVEL
        return Table(False, np.where(clear, self._decoded, _ABSENT), self._decoded, self._steps, spacing)

    def upper_table(self, lower: Floats, spacing: int) -> Table:
        """Its first columns are the last of the `lower` levels, moved by how each window differs from its tile."""
        windows = level_of(self.spectra.window_powers[self.sent, :, -BORDER:]) - self._decoded[:, None, -BORDER:]
        guides = (lower[:, None, -BORDER:] + np.where(self.live[:, None, None], windows, 0))[self.upper_rows]
        absent = np.full((len(guides), BORDER + self._bands - lower.shape[1]), _ABSENT)
        known = np.concatenate([guides, absent[:, BORDER:]], axis=1)
        return Table(True, known, absent, self._steps.repeat(1 + self.live), spacing)

    def mend(self, lower: Floats, upper: Floats | None, size: int, seed: int) -> Floats:
        """The signal with these levels, at the rate of this `size`."""
        (gains, fills), split = mending(lower, self._decoded), lower.shape[1]
        rows = self.sent.cumsum() - 1
        all_gains, all_fills = np.zeros((len(rows), self._bands), F4), np.zeros((len(rows), 2, self._bands), F4)
        all_gains[:, :split], all_fills[..., :split] = gains.take(rows, axis=0), fills.take(rows, axis=0)[:, None]
        if upper is not None:
            fills = mending(upper[:, BORDER:], np.full_like(upper[:, BORDER:], ABSENT))[1]
            all_fills[..., split:] = fills.take(self.upper_rows.cumsum().reshape(-1, 2)[rows] - 1, axis=0)
        return synthesise(self.spectra, size, all_gains, all_fills, seed)
