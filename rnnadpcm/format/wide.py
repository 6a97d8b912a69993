"""Lossless blocks of 32-bit PCM or floats: a 24-bit block of *tops*, and each channel's *remainders* beside it."""

import math
import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.container.fields import Fields
from rnnadpcm.format.grids import check, unfold_signs
from rnnadpcm.format.kernels.memory import CODER, REMAINDER_JOB
from rnnadpcm.format.range_reader import RangeReader, new_tallies
from rnnadpcm.runtime.arrays import F4, F8, I4, I8, U1, Doubles, Integers
from rnnadpcm.runtime.loader import Kernel
from rnnadpcm.settings import Depth, Exact, Layout, Samples

WIDE_TYPES: dict[Depth, np.dtype[Any]] = {"int32": F8, "float32": F4, "float64": F8}
"""The depths that hold every value of a type, and what their samples are kept in."""
TOP_SCALE = 2.0**23
STRETCH = 256
SMALLEST, LARGEST = 2.0**-900, 2.0**900
"""Of a step or an offset. Between them, no base is subnormal or infinite."""
LATTICE = struct.Struct("<dd")
_SIGN = np.int64(-(1 << 63))

_CODE = Kernel("rnnadpcm.format.kernels.remainders", "code_remainders", (CODER, U1, I4, REMAINDER_JOB, I4, I8, I8, I8))


class Lattice(NamedTuple):
    """The values that a channel's tops stand for, which are its samples' *bases*."""

    step: float
    offset: float = 0.0
    halvings: NDArray[np.int64] | None = None
    """Of the step, in each stretch of STRETCH samples."""

    def steps(self, count: int) -> Doubles | float:
        if self.halvings is None or not self.halvings.any():
            return self.step
        steps: Doubles = np.ldexp(self.step, -self.halvings.astype(I4))
        return steps.repeat(STRETCH)[:count]

    def bases(self, tops: NDArray[Any]) -> Doubles:
        bases: Doubles = tops * self.steps(len(tops)) + self.offset
        return bases

    def is_valid(self) -> bool:
        no_offset = not any(struct.pack("<d", self.offset))
        return SMALLEST <= self.step <= LARGEST and (no_offset or SMALLEST <= abs(self.offset) <= LARGEST)


class System(NamedTuple):
    """The floating-point numbers with up to `precision` significant bits, of which none is finer than 2^unit."""

    unit: int
    precision: int

    @staticmethod
    def of(dtype: np.dtype[Any]) -> "System":
        return System(-149, 24) if dtype == F4 else System(-1074, 53)


def most_halvings(step: float, smallest: float = SMALLEST) -> int:
    """How often a step can be halved and stay at or above a power of two."""
    return math.frexp(step)[1] - math.frexp(smallest)[1]


def top_layout(layout: Layout) -> Layout:
    return replace(layout, depth="24")


def bits_of(samples: Exact) -> NDArray[np.int64]:
    """Each float's bits, with its sign moved to bit 63."""
    bits = samples.view(f"i{samples.itemsize}").astype(I8)
    bits &= _SIGN | np.iinfo(f"i{samples.itemsize}").max
    return bits


def code_remainders(
    coder: NDArray[Any],
    data: NDArray[np.uint8],
    tops: Integers,
    lattice: Lattice,
    system: System,
    samples: Exact,
    **choices: bool,
) -> Exact:
    """The samples as a decoder has them. `choices` are fields of REMAINDER_JOB. In reading, only the type counts."""
    job, bits, integers = np.zeros(1, REMAINDER_JOB), bits_of(samples), np.iinfo(f"i{samples.itemsize}")
    native = System.of(samples.dtype)
    job["native_unit"], job["native_precision"], job["unit"], job["precision"] = *native, *system
    # Less the bits that the system lacks, so that it does not round up.
    job["largest"] = integers.max >> native.precision - system.precision << native.precision - system.precision
    for name, value in choices.items():
        job[name] = value
    _CODE(coder, data, new_tallies(2), job, tops, lattice.bases(tops).view(I8), lattice.bases(tops + 1).view(I8), bits)
    check(not job["failed"], "remainder")
    decoded: Exact = (bits | bits >> 64 - integers.bits & integers.min).astype(integers.dtype).view(samples.dtype)
    return decoded


def split_wide(payload: bytes, channels: int) -> tuple[list[bytes], bytes]:
    """Each channel's remainders, and the payload of the tops."""
    fields, parts = Fields(payload, "a block is malformed: its remainders are cut short"), list[bytes]()
    for channel in range(channels):
        data = fields.sized()
        if len(data) == 1:
            check(data[0] < channel, "copied channel")
            data = parts[data[0]]
        parts.append(data)
    return parts, fields.rest()


def widen(tops: Samples, remainders: Sequence[bytes], frames: int, depth: Depth) -> NDArray[Any]:
    """The samples of a block of `frames`, or of its start, given the remainders of each column of `tops`."""
    samples = tops.astype(WIDE_TYPES[depth])
    for column, data in zip(samples.T, remainders, strict=True):
        if data:
            column[:] = _read_channel(column, data, frames)
    if depth == "int32":
        check((samples >= -1).all() and (samples < 1).all() and not (samples * 2**31 % 1).any(), "remainder")
    return samples


def _read_channel(tops: Exact, data: bytes, frames: int) -> Exact:
    check(len(data) >= LATTICE.size, "lattice")
    lattice, reader, native = (
        Lattice(*LATTICE.unpack_from(data)),
        RangeReader(data[LATTICE.size :]),
        System.of(tops.dtype),
    )
    coarser, precision, misses = reader.numbers(3).tolist()
    system = System(native.unit + coarser - 1, precision)
    check(lattice.is_valid() and system.unit + precision <= np.finfo(tops.dtype).maxexp + 1, "lattice")
    check(precision <= native.precision and misses <= 2, "precision")
    halvings = np.cumsum(unfold_signs(reader.numbers(-(-frames // STRETCH))))
    check(0 <= halvings.min() <= halvings.max() <= most_halvings(lattice.step), "step")
    lattice = lattice._replace(halvings=halvings)
    integers = (tops * TOP_SCALE).astype(I4)
    return code_remainders(reader.coder, reader.data, integers, lattice, system, tops, reading=True, misses=misses == 2)
