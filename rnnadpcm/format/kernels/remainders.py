"""What the top 24 bits of each sample leave unsaid. All of it is integer arithmetic on the bits of floats.

A `System` is a set of binary floating-point numbers. Its numbers from 0 up have *ranks*, and those of IEEE 754's own
systems are their bits. So infinities and NaN are merely the largest numbers, and subnormal ones are nothing special.
"""

from numpy import int64 as i64
from numpy import uint64 as u64

from rnnadpcm.format.kernels.rangecoder import bit_length, code_bits, code_number
from rnnadpcm.runtime.lanes import Array, Record, inline, kernel

System = tuple[int, int]
"""The exponent of the finest bit, and the most significant bits that a number may have."""
FLOAT64 = (-1074, 53)
IN_CELL, FIRST_MISS = 1, 2
"""A sample's code: it lies between its base and the next, or it misses its base by a number of so many more bits."""
MAGNITUDE = (1 << 63) - 1


@inline
def _convert(rank: int, source: System, target: System) -> int:
    """The rank of the nearest number in another system, with halves rounded up."""
    octave = max(rank >> (source[1] - 1), 1) - 1
    digits, exponent = rank - (octave << (source[1] - 1)), source[0] + octave
    finest = max(exponent + bit_length(digits) - target[1], target[0]) if digits else target[0]
    if finest > exponent:
        digits = ((digits >> min(finest - exponent - 1, 63)) + 1) >> 1
    else:
        digits <<= min(exponent - finest, 63)
    return ((finest - target[0]) << (target[1] - 1)) + digits


@inline
def _place(bits: int, source: System, target: System) -> int:
    """Where a number stands among all of both signs: +0 at 0, and -0 at -1. Its sign is in bit 63."""
    return _convert(bits & MAGNITUDE, source, target) ^ (bits >> 63)


@inline
def _code_miss(coder: Record, data: Array, length: int, folded: u64, reading: bool) -> u64:
    if length:
        folded = u64(1) << u64(length - 1) | code_bits(coder, data, folded, length - 1, reading)
        return (folded >> u64(1)) ^ (u64(0) - (folded & u64(1)))
    return u64(0)


@kernel
def code_remainders(
    coders: Array, data: Array, tallies: Array, jobs: Array, tops: Array, bases: Array, nexts: Array, samples: Array
) -> None:
    """Write `samples`, or read them. Either way they are left as a decoder has them, unless `job.failed` is set.

    `bases` and `nexts` are the bits of float64 numbers, for each top and for the one above it.
    """
    coder, job = coders[0], jobs[0]
    native, used, reading = (job.native_unit, job.native_precision), (job.unit, job.precision), job.reading != 0
    largest = _convert(job.largest, native, used)
    for t in range(len(samples)):
        base = _place(bases[t], FLOAT64, used)
        miss = u64(0) if reading else u64(_place(samples[t], native, used)) - u64(base)
        if job.misses:
            cell = u64(_place(nexts[t], FLOAT64, used)) - u64(base)
            width = bit_length(max(cell, u64(1)) - u64(1))
            folded = (miss << u64(1)) ^ u64(i64(miss) >> 63)
            # Digital silence hits its base, in a cell that spans every exponent down to 0.
            inside = job.prefer_cells and bit_length(miss) <= width and (miss != 0 or tops[t] != 0)
            code = IN_CELL if inside else FIRST_MISS + bit_length(folded)
            code = code_number(coder, data, tallies, int(tops[t] != 0), code, reading)
            if code == IN_CELL:
                miss = code_bits(coder, data, miss, width, reading)
            else:
                miss = _code_miss(coder, data, min(code - FIRST_MISS, 64), folded, reading)
            job.failed |= code > FIRST_MISS + 64
        place = int(i64(u64(base) + (miss if job.misses else u64(0))))
        rank = place ^ (place >> 63)
        job.failed |= rank > largest
        samples[t] = _convert(min(rank, largest), used, native) | (place & ~MAGNITUDE)
