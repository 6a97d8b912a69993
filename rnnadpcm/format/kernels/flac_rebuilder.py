"""Writes FLAC frames (RFC 9639) from their samples and a plan. Any plan and any samples are safe.

A function that returns False has met a field out of its range. Bits go into zeroed 64-bit words, highest first.
"""

import numpy as np
from numpy import int64 as i64
from numpy import uint64 as u64

from rnnadpcm.format.kernels import flac_memory as flac
from rnnadpcm.format.kernels import flac_model as model
from rnnadpcm.format.kernels.flac_memory import MAX_BLOCK_SIZE, NUMBER_LOW_BITS, SPARE_WORDS
from rnnadpcm.format.kernels.rangecoder import bit_length, code_number
from rnnadpcm.runtime.lanes import Array, Record, inline, kernel

Plan = tuple[Record, Array, Array]
"""The range decoder, its data and its tallies."""


def _crc_table(polynomial: int) -> Array:
    """Of a 16-bit CRC, highest bit first."""
    table = np.arange(256) << 8
    for _ in range(8):
        table = (table << 1 ^ (table >> 15) * polynomial) & 0xFFFF
    return table


FIXED_COEFFICIENTS = np.array([[0, 0, 0, 0], [1, 0, 0, 0], [2, -1, 0, 0], [3, -3, 1, 0], [4, -6, 4, -1]])
HEADER_CRC = _crc_table(0x0700)
"""CRC-8, in the high byte."""
FRAME_CRC = _crc_table(0x8005)


@kernel
def rebuild(
    works: Array, coders: Array, data: Array, tallies: Array, samples: Array, integers: Array, floats: Array, out: Array
) -> None:
    """`work.frames` falls short of the samples if the plan is malformed."""
    work, plan = works[0], (coders[0], data, tallies)
    while work.frames * work.channels < len(samples):
        start, rest = work.position, samples[work.frames * work.channels :]
        size = _put_header(work, plan, out)
        if not 0 < size * work.channels <= len(rest) or work.position > work.limit:
            return
        _put(work, out, _crc(out, start, work.position, HEADER_CRC) >> 8, 8)
        for channel in range(work.channels):
            if not _put_subframe(work, plan, out, rest, channel, integers[:size], integers[MAX_BLOCK_SIZE:], floats):
                return
        work.position += -work.position % 8
        if work.position > work.limit:
            return
        _put(work, out, _crc(out, start, work.position, FRAME_CRC), 16)
        work.frames += size


@kernel
def _miss(plan: Plan, context: int) -> int:
    return model.unfold(code_number(plan[0], plan[1], plan[2], context, 0, True) - 1)


@kernel
def _like_last(work: Record, plan: Plan, context: int) -> int:
    work.last[context] += _miss(plan, context)
    return int(work.last[context])


@inline
def _put_at(out: Array, position: int, value: int, width: int) -> None:
    """Write the low `width` bits, from 1 to 63. What is past the end lands in the spare words."""
    word, used = u64(min(position >> 6, len(out) - SPARE_WORDS)), u64(position & 63)
    aligned = u64(value) << u64(64 - width)
    out[word] |= aligned >> used
    out[word + u64(1)] = (aligned << u64(1)) << (u64(63) - used)


@kernel
def _put(work: Record, out: Array, value: int, width: int) -> None:
    if width:
        _put_at(out, work.position, value, width)
        work.position += width


@kernel
def _crc(out: Array, start: int, stop: int, table: Array) -> int:
    crc = 0
    for at in range(u64(start >> 3), u64(stop >> 3)):
        byte = i64(out[at >> u64(3)] >> (u64(56) - u64(8) * (at & u64(7))))
        crc = (crc << 8) ^ table[u64(((crc >> 8) ^ byte) & 255)]
    return crc & 0xFFFF


@kernel
def _put_header(work: Record, plan: Plan, out: Array) -> int:
    """All but the checksum. Returns the block size, or 0."""
    _put(work, out, flac.SYNC, flac.SYNC_BITS)
    for context in range(len(flac.HEADER_WIDTHS)):
        if _like_last(work, plan, context) >> flac.HEADER_WIDTHS[context]:
            return 0
        _put(work, out, work.last[context], flac.HEADER_WIDTHS[context])
    number = work.next_number + (_miss(plan, flac.NUMBER_HIGH) << NUMBER_LOW_BITS)
    number += _miss(plan, flac.NUMBER_LOW)
    if number >> 2 * NUMBER_LOW_BITS or model.channel_count(work.last[flac.ASSIGNMENT]) != work.channels:
        return 0
    _put_number(work, out, number)
    size_code, rate_code = work.last[flac.SIZE_CODE], work.last[flac.RATE_CODE]
    for context, width in (flac.SIZE, model.size_bits(size_code)), (flac.RATE, model.rate_bits(rate_code)):
        if width and _like_last(work, plan, context) >> width:
            return 0
        _put(work, out, work.last[context], width)
    size = model.block_size(size_code, work.last[flac.SIZE])
    work.next_number = number + (size if work.last[flac.VARIABLE] else 1)
    return size


@kernel
def _put_number(work: Record, out: Array, number: int) -> None:
    """As UTF-8 would, in the fewest bytes."""
    following = 0 if number < 0x80 else (bit_length(number) - 2) // 5
    _put(work, out, number >> 6 * following | (0xFF80 >> following if following else 0), 8)
    for place in range(following - 1, -1, -1):
        _put(work, out, 0x80 | (number >> 6 * place) & 0x3F, 8)


@kernel
def _put_subframe(
    work: Record, plan: Plan, out: Array, samples: Array, channel: int, signal: Array, folded: Array, floats: Array
) -> bool:
    kind, wasted = _miss(plan, flac.KIND), _like_last(work, plan, flac.WASTED)
    bits = work.bits + model.is_side(work.last[flac.ASSIGNMENT], channel) - wasted
    if kind == flac.FIXED:
        plain = _miss(plan, flac.FIXED_ORDER)
        code, allowed = 8 + plain, 0 <= plain <= flac.MAX_FIXED_ORDER
    elif kind == flac.LPC:
        plain = _miss(plan, flac.LPC_ORDER)
        code, allowed = 31 + plain, 1 <= plain <= flac.MAX_ORDER
    else:
        plain = 1 if kind == flac.CONSTANT else len(signal)
        code, allowed = kind, kind == flac.CONSTANT or kind == flac.VERBATIM
    if not allowed or plain > len(signal) or wasted < 0 or bits < 1:
        return False
    _put(work, out, code << 1 | (wasted > 0), 8)
    _put(work, out, 1, wasted)
    model.take_signal(work, samples, channel, wasted, signal)
    for t in range(plain):
        _put(work, out, signal[t], bits)
    if kind < flac.FIXED:
        return True
    if kind == flac.FIXED:
        for i in range(plain):
            work.coefficients[i] = FIXED_COEFFICIENTS[plain, i]
    shift = _put_predictor(work, plan, out, signal, floats, plain) if kind == flac.LPC else 0
    if shift < 0 or not _find_residual(work.coefficients[:plain], shift, signal, folded):
        return False
    return _put_residual(work, plan, out, folded[: len(signal)], plain)


@kernel
def _put_predictor(work: Record, plan: Plan, out: Array, signal: Array, floats: Array, order: int) -> int:
    """Returns the shift, or -1."""
    precision, window = _like_last(work, plan, flac.PRECISION), _like_last(work, plan, flac.WINDOW)
    if not (1 <= precision <= flac.MAX_PRECISION and 0 <= window < flac.WINDOWS):
        return -1
    model.fit_predictor(work, signal, floats, window, order)
    shift, miss = model.guess_shift(work, order, precision) + _miss(plan, flac.SHIFT), 0
    if not 0 <= shift <= flac.MAX_SHIFT:
        return -1
    _put(work, out, (precision - 1) << 5 | shift, 9)
    model.guess_coefficients(work, order, shift)
    for i in range(order):
        miss = _miss(plan, model.coefficient_context(miss))
        work.coefficients[i] = work.guesses[i] + miss
        if model.fold(work.coefficients[i]) >> precision:
            return -1
        _put(work, out, work.coefficients[i], precision)
    return shift


@kernel
def _find_residual(coefficients: Array, shift: int, signal: Array, folded: Array) -> bool:
    """Whether it fits 32 bits. A sum has at most 32 terms of 15 by 33 bits."""
    order, size, seen = u64(len(coefficients)), u64(len(signal)), 0
    # Two samples a pass share each coefficient. At an odd count, the last is found twice.
    for early in range(order, size, u64(2)):
        late = min(early + u64(1), size - u64(1))
        first = second = 0
        for i in range(order):
            first += coefficients[i] * signal[early - u64(1) - i]
            second += coefficients[i] * signal[late - u64(1) - i]
        folded[early] = model.fold(signal[early] - (first >> shift))
        folded[late] = model.fold(signal[late] - (second >> shift))
        seen |= folded[early] | folded[late]
    return seen >> 32 == 0


@kernel
def _put_residual(work: Record, plan: Plan, out: Array, folded: Array, order: int) -> bool:
    method, partition_order = _like_last(work, plan, flac.METHOD), _miss(plan, flac.PARTITION_ORDER)
    if method >> 1 or partition_order >> 4:
        return False
    length, escape = len(folded) >> partition_order, (16 << method) - 1
    if length << partition_order != len(folded) or length < order:
        return False
    _put(work, out, method << 4 | partition_order, 6)
    for stop in range(length, len(folded) + 1, length):
        start = max(stop - length, order)
        rice = model.guess_rice(folded, start, stop) + _miss(plan, flac.RICE)
        if not 0 <= rice <= escape or work.position > work.limit:
            return False
        _put(work, out, rice, 4 + method)
        if rice < escape:
            work.position = _put_rice(out, work.position, folded[start:stop], rice)
            continue
        width = _like_last(work, plan, flac.ESCAPED_WIDTH)
        if width >> 5:
            return False
        _put(work, out, width, 5)
        for t in range(start, stop):
            _put(work, out, model.unfold(folded[t]), width)
    return True


@kernel
def _put_rice(out: Array, position: int, folded: Array, rice: int) -> int:
    for value in folded:
        position += value >> rice
        _put_at(out, position, value | 1 << rice, rice + 1)
        position += rice + 1
    return position
