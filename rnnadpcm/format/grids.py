"""How each kind of channel describes its quantiser, as lists of numbers from 1 up."""

import enum
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnnadpcm.errors import DamagedError, UnsupportedError
from rnnadpcm.format.container.header import MAX_BLOCK_FRAMES
from rnnadpcm.format.kernels.memory import BATCH, FIXED_RATE, SAMPLE_LIMIT, UNIFORM, VALUE_SET
from rnnadpcm.format.scaling import FINEST_UNIT
from rnnadpcm.runtime.arrays import Floats

Numbers = NDArray[np.int64]
Read = Callable[[int], Numbers]

MAX_SEGMENT_SIZE = 65536
LONGEST_BLOCK = max(MAX_BLOCK_FRAMES.values())
MAX_STEP = 1 << 18
MAX_UNIT = 15
RUNGS = range(-20, 35)
"""Lossy steps lie on a ladder with rungs 3 dB apart."""
FINE_STEPS = 256
HALF_OCTAVE = 181 / 128
TRELLISES = ((0, 0), (0o23, 0o4), (0o45, 0o10), (0o103, 0o24), (0o235, 0o126), (0o515, 0o362))
"""None, and the parity checks of Ungerboeck's codes (1987) with 16 to 256 states."""
RUN_IN = 32
"""Samples that are coded first and dropped at a fixed rate, so that the step can grow to fit a block's loud start."""
FIXED_LEVELS = {
    2: (34, 124),
    3: (16, 49, 92, 168),
    4: (7, 22, 39, 58, 83, 115, 163, 254),
    5: (4, 11, 19, 28, 37, 48, 60, 73, 88, 105, 125, 150, 182, 225, 289, 416),
}
"""The positive levels at each fixed rate, in 32nds of the predicted scale, tuned for SNR."""


PLAIN_STRETCH, MAX_STRETCH = 32, 128
NO_LEVELS: Floats = np.zeros(0, np.float32)


class Quantizer(NamedTuple):
    """What both ends must know to turn a channel's indices into values."""

    kind: int
    segment_size: int
    steps: Floats
    """One for each segment."""
    unit: float = 1
    exact_up_to: float = 0
    levels: Floats = NO_LEVELS
    checks: tuple[int, int] = TRELLISES[0]

    def sample_steps(self, count: int) -> Floats:
        return self.steps.repeat(self.segment_size)[:count]


class Kind(enum.IntEnum):
    """A channel's first byte. After GLITCHES or LINKED and their fields, another kind follows."""

    CONSTANT = 0
    COPY = 1
    EXACT = 2
    VALUE_SET = 3
    LOSSY = 4
    FIXED_RATE = 5
    BANDED = 6
    LINKED = 12
    GLITCHES = 16


def fold_signs(values: ArrayLike) -> Numbers:
    """0, -1, 1, -2... become 1, 2, 3, 4..."""
    signed = np.asarray(values, np.int64)
    return np.where(signed < 0, -2 * signed, 2 * signed + 1)


def unfold_signs(numbers: Numbers) -> Numbers:
    return np.where(numbers % 2, numbers // 2, -numbers // 2)


def check(condition: object, what: str) -> None:
    if not condition:
        raise DamagedError(f"a block is malformed: its {what} is out of range")


def _one_segment(
    kind: int, step: float, unit: float = 1, exact_up_to: float = 0, levels: Floats = NO_LEVELS
) -> Quantizer:
    check(step <= MAX_STEP, "step")
    return Quantizer(kind, LONGEST_BLOCK + RUN_IN, np.array([step], np.float32), unit, exact_up_to, levels)


def _unit(number: int) -> int:
    check(FINEST_UNIT + number - 1 <= MAX_UNIT, "unit")
    return FINEST_UNIT + number - 1


class ExactGrid(NamedTuple):
    """Multiples of 2^unit, of which every (2 max_error + 1)th from the rounded mean is used."""

    unit: int
    max_error: int

    @staticmethod
    def within(unit: int, max_error: int) -> "ExactGrid":
        """The coarsest that keeps to this error, and to MAX_STEP."""
        return ExactGrid(unit, min(max_error, int(MAX_STEP / 2.0**unit - 1) // 2))

    def lists(self) -> list[ArrayLike]:
        return [[self.unit - FINEST_UNIT + 1, self.max_error + 1]]

    @staticmethod
    def read(read: Read, count: int) -> "ExactGrid":
        unit, error = read(2).tolist()
        return ExactGrid(_unit(unit), error - 1)

    def quantizer(self) -> Quantizer:
        step = 2.0**self.unit * (2 * self.max_error + 1)
        return _one_segment(UNIFORM, step, unit=2.0**self.unit, exact_up_to=MAX_STEP)


class SetGrid(NamedTuple):
    """The only values that occur, in units of 2^unit."""

    unit: int
    values: Numbers

    def lists(self) -> list[ArrayLike]:
        return [[self.unit - FINEST_UNIT + 1, len(self.values), int(fold_signs(self.values[0]))], np.diff(self.values)]

    @staticmethod
    def read(read: Read, count: int) -> "SetGrid":
        unit, size, first = read(3)
        check(2 <= size <= count, "set of values")
        grid = SetGrid(_unit(int(unit)), np.cumsum([unfold_signs(first), *read(size - 1)]))
        check(np.abs(grid.values).max() <= min(SAMPLE_LIMIT / 2.0**grid.unit, 1 << 24), "set of values")
        return grid

    def quantizer(self) -> Quantizer:
        levels = (self.values * 2.0**self.unit).astype(np.float32)
        return _one_segment(VALUE_SET, np.diff(self.values).min() * 2.0**self.unit, exact_up_to=MAX_STEP, levels=levels)


class LossyGrid(NamedTuple):
    """A step for each segment: its rung, raised by fine / FINE_STEPS. Where that is 2^unit or less, coding is exact."""

    unit: int
    segment_size: int
    fine: int
    rungs: Numbers
    trellis: int = 0
    """Its place in TRELLISES."""

    def lists(self) -> list[ArrayLike]:
        first = [self.unit - FINEST_UNIT + 1, self.segment_size // BATCH, self.trellis * FINE_STEPS + self.fine + 1]
        return [first, fold_signs(np.diff(self.rungs, prepend=0))]

    @staticmethod
    def read(read: Read, count: int) -> "LossyGrid":
        unit, batches, both = read(3).tolist()
        trellis, fine = divmod(both - 1, FINE_STEPS)
        if trellis >= len(TRELLISES):
            raise UnsupportedError(f"a block uses trellis {trellis}, which needs a newer rnnadpcm")
        check(batches * BATCH <= MAX_SEGMENT_SIZE, "segment size")
        rungs = np.cumsum(unfold_signs(read(-(-count // (batches * BATCH)))))
        check(RUNGS[0] <= rungs.min() and rungs.max() <= RUNGS[-1], "step")
        return LossyGrid(_unit(unit), batches * BATCH, fine, rungs, trellis)

    def quantizer(self) -> Quantizer:
        mantissas = (1 + self.fine / FINE_STEPS) * np.where(self.rungs % 2, HALF_OCTAVE, 1)
        unit = 2.0**self.unit
        steps = np.maximum(np.ldexp(mantissas, (self.rungs // 2).astype(np.int32)), unit)
        return Quantizer(
            UNIFORM, self.segment_size, steps.astype(np.float32), unit, unit, checks=TRELLISES[self.trellis]
        )


class FixedGrid(NamedTuple):
    """Classical ADPCM: 2^bits levels, times the predicted scale and `stretch` / PLAIN_STRETCH."""

    bits: int
    stretch: int = PLAIN_STRETCH

    def lists(self) -> list[ArrayLike]:
        return [[self.bits + 8 * (0 if self.stretch == PLAIN_STRETCH else self.stretch)]]

    @staticmethod
    def read(read: Read, count: int) -> "FixedGrid":
        stretch, bits = divmod(int(read(1)[0]), 8)
        check(bits in FIXED_LEVELS and stretch <= MAX_STRETCH, "number of bits or stretch")
        return FixedGrid(bits, stretch or PLAIN_STRETCH)

    def quantizer(self) -> Quantizer:
        positive = np.array(FIXED_LEVELS[self.bits], np.float32) * self.stretch / (32 * PLAIN_STRETCH)
        return _one_segment(FIXED_RATE, 2 * positive[0], levels=np.concatenate([-positive[::-1], positive]))


Grid = ExactGrid | SetGrid | LossyGrid | FixedGrid
GRIDS: dict[Kind, type[Grid]] = {
    Kind.EXACT: ExactGrid,
    Kind.VALUE_SET: SetGrid,
    Kind.LOSSY: LossyGrid,
    Kind.FIXED_RATE: FixedGrid,
}
KINDS = {grid: kind for kind, grid in GRIDS.items()}


def run_in(grid: Grid) -> int:
    return RUN_IN if isinstance(grid, FixedGrid) else 0
