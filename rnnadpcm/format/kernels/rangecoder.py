"""A range coder with 63 bits of state that takes symbols as runs of 2^40 counts.

The encoder's `low` is the bottom of its interval, and the decoder's is its offset into the interval. `range`
stays in (2^55, 2^63], so the eighth bit of `low`'s top byte is free for the carry.
"""

from numba.cpython.unsafe.numbers import leading_zeros
from numpy import int64
from numpy import uint64 as u64

from rnnadpcm.runtime.lanes import Array, Record, inline, kernel

COUNT_BITS = 40
TOTAL = 1 << COUNT_BITS
TOP = u64(1 << 63)
CONTEXTS_A_LIST = 512
LOOKAHEAD = 6
"""The most bytes that one symbol moves."""


@inline
def _narrow(coder: Record, count: int) -> u64:
    """Shrink the range to a symbol's share, and scale it back up by whole bytes. Returns the shift in bits."""
    shrunk = (coder.range >> u64(COUNT_BITS)) * u64(count)
    shift = u64(leading_zeros(shrunk - u64(1)) - u64(1)) & u64(56)
    coder.range = shrunk << shift
    coder.position += shift >> u64(3)
    return shift


@inline
def put(coder: Record, data: Array, first: int, count: int) -> None:
    """Write the symbol that owns the counts from `first` on. `data` needs LOOKAHEAD spare bytes."""
    low, position = coder.low + (coder.range >> u64(COUNT_BITS)) * u64(first), coder.position
    # Whether there is a carry cannot be foreseen, so no branch asks. One that runs on past a byte is rare.
    at = max(position - 1, 0)
    raised = u64(data[at]) + (low >> u64(63))
    data[at] = raised
    while raised > u64(255):
        at -= 1
        raised = u64(data[at]) + u64(1)
        data[at] = raised
    for i in range(LOOKAHEAD):
        data[u64(position) + u64(i)] = low >> u64(55 - 8 * i)
    coder.low = (low << _narrow(coder, count)) & (TOP - u64(1))


@inline
def is_below(coder: Record, first: int) -> bool:
    """Whether the next symbol's counts come before `first`."""
    return bool(coder.low < (coder.range >> u64(COUNT_BITS)) * u64(first))


@inline
def take(coder: Record, data: Array, first: int, count: int) -> None:
    """Move past the symbol that owns the counts from `first` on. `data` ends with 16 zeros, which repeat."""
    low = coder.low - (coder.range >> u64(COUNT_BITS)) * u64(first)
    start, ahead = u64(min(coder.position + 7, len(data) - 8)), u64(0)
    for i in range(8):
        ahead = (ahead << u64(8)) | u64(data[start + u64(i)])
    shift = _narrow(coder, count)
    # The state holds 63 bits, so one bit of the byte at `start` is still unread.
    fresh = ((ahead << u64(7)) >> u64(1)) >> (u64(63) - shift)
    coder.low = min((low << shift) | fresh, coder.range - u64(1))


@inline
def _code_bit(coder: Record, data: Array, zeros: int, bit: int, reading: bool) -> int:
    if reading:
        bit = int(not is_below(coder, zeros))
    first, count = (zeros, TOTAL - zeros) if bit else (0, zeros)
    if reading:
        take(coder, data, first, count)
    else:
        put(coder, data, first, count)
    return bit


@inline
def bit_length(number: int | u64) -> int:
    return 64 - int(leading_zeros(int64(number)))


@inline
def code_bits(coder: Record, data: Array, value: u64, width: int, reading: bool) -> u64:
    """Write or read the low `width` bits of a value, which are all equally likely: the lowest 32, then the rest."""
    coded = u64(0)
    for done in range(0, width, 32):
        size = min(width - done, 32)
        count, part = TOTAL >> size, int(int64(value >> u64(done))) & ((1 << size) - 1)
        if reading:
            part = min(int(int64(coder.low // (coder.range >> u64(COUNT_BITS)))), TOTAL - 1) >> (COUNT_BITS - size)
            take(coder, data, part * count, count)
        else:
            put(coder, data, part * count, count)
        coded |= u64(part) << u64(done)
    return coded


@kernel
def code_numbers(coders: Array, data: Array, numbers: Array, tallies: Array, reading: Array) -> None:
    """Write or read numbers from 1 to 2^31 - 1 in Elias's gamma code, each bit under an adaptive probability.

    `tallies` counts zeros and ones in CONTEXTS_A_LIST contexts, and starts at zero.
    """
    for n in range(len(numbers)):
        numbers[n] = code_number(coders[0], data, tallies, 0, int(int64(numbers[n])), bool(reading[0]))


@kernel
def code_number(coder: Record, data: Array, tallies: Array, which: int, number: int, reading: bool) -> int:
    """One number of list `which`, where `tallies` has those of several lists."""
    length, first = 0, which * CONTEXTS_A_LIST
    while length < 30 and _code_counted(coder, data, tallies, first + 16 * length, number >> length > 1, reading):
        length += 1
    known = 1
    for place in range(length - 1, -1, -1):
        bit = (number >> place) & 1
        if known < 16:
            known = 2 * known + _code_counted(coder, data, tallies, first + 16 * length + known, bit, reading)
        else:
            known = 2 * known + _code_bit(coder, data, TOTAL // 2, bit, reading)
    return known


@kernel
def _code_counted(coder: Record, data: Array, tallies: Array, context: int, bit: int, reading: bool) -> int:
    zeros, ones = tallies[2 * context], tallies[2 * context + 1]
    bit = _code_bit(coder, data, TOTAL // (2 * (zeros + ones) + 2) * (2 * zeros + 1), int(bit), reading)
    tallies[2 * context + bit] += 1
    return bit
