"""Reads FLAC frames (RFC 9639), whose samples are known, into a plan for writing them again. Any bytes are safe.

A function that returns False has met something invalid. Checksums, padding and the samples themselves are not
examined: a frame that has them wrong is not rebuilt the same. Bits come in 64-bit words, highest first.
"""

from numba.cpython.unsafe.numbers import leading_zeros
from numpy import int64 as i64
from numpy import uint64 as u64

from rnnadpcm.format.kernels import flac_memory as flac
from rnnadpcm.format.kernels import flac_model as model
from rnnadpcm.format.kernels.flac_memory import MAX_BLOCK_SIZE, NUMBER_LOW_BITS, SPARE_WORDS
from rnnadpcm.format.kernels.rangecoder import bit_length, code_number
from rnnadpcm.runtime.lanes import Array, Record, inline, kernel

Parser = tuple[Record, Array, Array]
"""The work record, the words, and the fields so far: each a context and a number."""

GOOD_FIT_BITS = 2
"""No other window is tried once one misses by this many bits a coefficient."""


@kernel
def parse(works: Array, words: Array, fields: Array, samples: Array, integers: Array, floats: Array) -> None:
    """Read whole frames, until one is invalid or runs past an array. `work` then tells of those before it."""
    work = works[0]
    parser = work, words, fields
    while True:
        position, field_count = work.position, work.field_count
        size = _read_frame(parser, samples[work.frames * work.channels :], integers, floats)
        if not size or work.position > work.limit or 2 * work.field_count >= len(fields):
            work.position, work.field_count = position, field_count
            return
        work.frames += size


@kernel
def put_fields(coders: Array, data: Array, tallies: Array, fields: Array) -> None:
    for i in range(0, len(fields), 2):
        code_number(coders[0], data, tallies, fields[i], int(i64(fields[i + 1])), False)


@kernel
def _note(parser: Parser, context: int, miss: int) -> None:
    work, _, fields = parser
    at = min(2 * work.field_count, len(fields) - 2)
    fields[at], fields[at + 1] = context, model.fold(miss) + 1
    work.field_count += 1


@kernel
def _note_like_last(parser: Parser, context: int, value: int) -> None:
    _note(parser, context, value - parser[0].last[context])
    parser[0].last[context] = value


@inline
def _peek(words: Array, position: int) -> u64:
    word, used = u64(min(position >> 6, len(words) - SPARE_WORDS)), u64(position & 63)
    ahead: u64 = words[word] << used | (words[word + u64(1)] >> u64(1)) >> (u64(63) - used)
    return ahead


@kernel
def _take(parser: Parser, width: int) -> int:
    work, words, _ = parser
    work.position += width
    return int(i64((_peek(words, work.position - width) >> u64(1)) >> u64(63 - width)))


@kernel
def _take_signed(parser: Parser, width: int) -> int:
    value = _take(parser, width)
    return value - ((value << 1) & (1 << width))


@kernel
def _read_frame(parser: Parser, samples: Array, integers: Array, floats: Array) -> int:
    """Returns the block size, or 0."""
    work = parser[0]
    size, channels = _read_header(parser), work.channels
    if not 0 < size * channels <= len(samples):
        return 0
    for channel in range(channels):
        if not _read_subframe(parser, samples, channel, integers[:size], integers[MAX_BLOCK_SIZE:], floats):
            return 0
    work.position += -work.position % 8 + 16
    return size


@kernel
def _read_header(parser: Parser) -> int:
    work = parser[0]
    if _take(parser, flac.SYNC_BITS) != flac.SYNC:
        return 0
    for context in range(len(flac.HEADER_WIDTHS)):
        _note_like_last(parser, context, _take(parser, flac.HEADER_WIDTHS[context]))
    first = _take(parser, 8)
    ones = 8 - bit_length(first ^ 0xFF)
    if ones == 8 or model.channel_count(work.last[flac.ASSIGNMENT]) != work.channels:
        return 0
    number = first & 0x7F >> ones
    for _ in range(ones - 1):
        number = number << 6 | _take(parser, 8) & 0x3F
    _note(parser, flac.NUMBER_HIGH, (number - work.next_number) >> NUMBER_LOW_BITS)
    _note(parser, flac.NUMBER_LOW, (number - work.next_number) % (1 << NUMBER_LOW_BITS))
    size_code, rate_code = work.last[flac.SIZE_CODE], work.last[flac.RATE_CODE]
    for context, width in (flac.SIZE, model.size_bits(size_code)), (flac.RATE, model.rate_bits(rate_code)):
        if width:
            _note_like_last(parser, context, _take(parser, width))
    work.position += 8
    size = model.block_size(size_code, work.last[flac.SIZE])
    work.next_number = number + (size if work.last[flac.VARIABLE] else 1)
    return size


@kernel
def _read_subframe(parser: Parser, samples: Array, channel: int, signal: Array, folded: Array, floats: Array) -> bool:
    work, words, _ = parser
    code, wasted = _take(parser, 7), _take(parser, 1)
    if wasted:
        wasted += int(i64(leading_zeros(_peek(words, work.position))))
        work.position += wasted
    if 8 <= code <= 8 + flac.MAX_FIXED_ORDER:
        kind, plain = flac.FIXED, code - 8
    elif 32 <= code < 32 + flac.MAX_ORDER:
        kind, plain = flac.LPC, code - 31
    elif code <= flac.VERBATIM:
        kind, plain = code, len(signal) if code == flac.VERBATIM else 1
    else:
        return False
    bits = work.bits + model.is_side(work.last[flac.ASSIGNMENT], channel) - wasted
    if bits < 1 or plain > len(signal):
        return False
    _note(parser, flac.KIND, kind)
    _note_like_last(parser, flac.WASTED, wasted)
    work.position += plain * bits
    if kind < flac.FIXED:
        return True
    _note(parser, flac.LPC_ORDER if kind == flac.LPC else flac.FIXED_ORDER, plain)
    if kind == flac.LPC:
        precision, shift = _take(parser, 4) + 1, _take(parser, 5)
        if precision > flac.MAX_PRECISION or shift > flac.MAX_SHIFT:
            return False
        for i in range(plain):
            work.coefficients[i] = _take_signed(parser, precision)
        model.take_signal(work, samples, channel, wasted, signal)
        _note_predictor(parser, signal, floats, plain, precision, shift)
    return _read_residual(parser, folded[: len(signal)], plain)


@kernel
def _read_residual(parser: Parser, folded: Array, order: int) -> bool:
    work, words, _ = parser
    method, partition_order = _take(parser, 2), _take(parser, 4)
    length = len(folded) >> partition_order
    if method > 1 or length << partition_order != len(folded) or length < order:
        return False
    _note_like_last(parser, flac.METHOD, method)
    _note(parser, flac.PARTITION_ORDER, partition_order)
    for stop in range(length, len(folded) + 1, length):
        start, rice, width = max(stop - length, order), _take(parser, 4 + method), -1
        if rice == (16 << method) - 1:
            width = _take(parser, 5)
            for t in range(start, stop):
                folded[t] = model.fold(_take_signed(parser, width))
        else:
            work.position = _take_rice(words, work.position, work.limit, folded[start:stop], rice)
        if work.position > work.limit:
            return False
        _note(parser, flac.RICE, rice - model.guess_rice(folded, start, stop))
        if width >= 0:
            _note_like_last(parser, flac.ESCAPED_WIDTH, width)
    return True


@kernel
def _take_rice(words: Array, position: int, limit: int, folded: Array, rice: int) -> int:
    """Returns the position after the codes, or one past the limit if a value needs more than 32 bits."""
    seen = 0
    for t in range(u64(len(folded))):
        ahead, quotient = _peek(words, position), 0
        while not ahead >> u64(32):
            position, quotient = position + 32, quotient + 32
            if position > limit:
                return position
            ahead = _peek(words, position)
        zeros = int(i64(leading_zeros(ahead)))
        # These bits begin with the one that ends the zeros.
        marked = i64(ahead >> u64(63 - zeros - rice))
        folded[t] = ((quotient + zeros - 1) << rice) + marked
        position += zeros + 1 + rice
        seen |= folded[t]
    return limit + 1 if seen >> 32 else position


@kernel
def _missed_bits(work: Record, signal: Array, floats: Array, window: int, order: int, shift: int) -> int:
    model.fit_predictor(work, signal, floats, window, order)
    model.guess_coefficients(work, order, shift)
    total = 0
    for i in range(order):
        total += bit_length(abs(work.coefficients[i] - work.guesses[i]))
    return total


@kernel
def _note_predictor(parser: Parser, signal: Array, floats: Array, order: int, precision: int, shift: int) -> None:
    work = parser[0]
    best, window, fewest = 0, 0, 1 << 30
    for attempt in range(flac.WINDOWS):
        window = (work.last[flac.WINDOW] + attempt) % flac.WINDOWS
        missed = _missed_bits(work, signal, floats, window, order, shift)
        if missed < fewest:
            best, fewest = window, missed
        if missed <= GOOD_FIT_BITS * order:
            break
    if best != window:
        _missed_bits(work, signal, floats, best, order, shift)
    _note_like_last(parser, flac.PRECISION, precision)
    _note_like_last(parser, flac.WINDOW, best)
    _note(parser, flac.SHIFT, shift - model.guess_shift(work, order, precision))
    miss = 0
    for i in range(order):
        context, miss = model.coefficient_context(miss), work.coefficients[i] - work.guesses[i]
        _note(parser, context, miss)
