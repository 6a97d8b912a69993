"""format-flac.md: from a plan and the samples to FLAC frames. Bits are strings of "0" and "1"."""

import numpy as np

from .fields import require
from .flac_guesses import fit, guess_coefficients, guess_rice_parameter, guess_shift
from .range_decoder import RangeDecoder, fresh_contexts, signed

CONSTANT, VERBATIM, FIXED, LINEAR = range(4)
# The rest of these are RFC 9639's.
SYNC = "111111111111100"
BLOCK_SIZES = {1: 192} | {n: 144 << n for n in range(2, 6)} | {n: 1 << n for n in range(8, 16)}
UNCOMMON_BLOCK_SIZE_BITS = {6: 8, 7: 16}
UNCOMMON_RATE_BITS = {12: 8, 13: 16, 14: 16}
FIXED_COEFFICIENTS = [[], [1], [2, -1], [3, -3, 1], [4, -6, 4, -1]]


class Plan:
    """The 28 lists."""

    def __init__(self, data):
        self.decoder = RangeDecoder(data)
        self.lists = [fresh_contexts() for _ in range(28)]
        self.last = [0] * 28

    def miss(self, number):
        return signed(self.decoder.number(self.lists[number]))

    def field(self, number, lowest, highest, guess=None):
        """Without a guess, the guess is "last"."""
        value = (self.last[number] if guess is None else guess) + self.miss(number)
        require(lowest <= value <= highest, f"field of list {number}")
        self.last[number] = value
        return value


def bits(value, width):
    """The low bits of a number."""
    return f"{value % 2**width:0{width}b}" if width else ""


def to_bytes(text):
    return bytes(int(text[start : start + 8].ljust(8, "0"), 2) for start in range(0, len(text), 8))


def with_crc(data, polynomial, width):
    remainder = 0
    for byte in data:
        remainder ^= byte << (width - 8)
        for _ in range(8):
            remainder = remainder << 1 ^ (polynomial if remainder >> (width - 1) else 0)
    return data + remainder.to_bytes(width // 8, "big")


def write_flac_frames(details, samples):
    plan = Plan(details)
    depth, size = plan.decoder.list(2)
    require(4 <= depth <= 32 and size - 1 <= 2**23, "depth or size of a plan")
    require(np.all((samples >= -1) & (samples < 1)), "samples of a FLAC step")
    integers = np.trunc(samples.astype(np.float64) * 2.0 ** (depth - 1)).astype(np.int64)

    frames, number = b"", 0
    while len(integers):
        head, length, channels_bits, number = frame_header(plan, number)
        require(length <= len(integers), "length of a FLAC frame")
        signals = subframe_signals(integers[:length].T, channels_bits, depth)
        body = "".join(subframe(plan, x, signal_depth) for x, signal_depth in signals)
        frames += with_crc(with_crc(head, 0x107, 8) + to_bytes(body), 0x18005, 16)
        integers = integers[length:]
    require(len(frames) == size - 1, "size of the FLAC frames")
    return frames


def frame_header(plan, guessed_number):
    """Lists 0 to 8. Returns the header, the frame's length and channels bits, and the guess at the next number."""
    strategy, size_bits, rate_bits = plan.field(0, 0, 1), plan.field(1, 1, 15), plan.field(2, 0, 15)
    channels_bits, depth_bits = plan.field(3, 0, 10), plan.field(4, 0, 15)
    number = guessed_number + 2**18 * plan.miss(5) + plan.miss(6)
    require(0 <= number < 2**36, "coded number")
    head = SYNC + str(strategy) + "".join(bits(n, 4) for n in (size_bits, rate_bits, channels_bits, depth_bits))
    head += coded_number(number)
    if width := UNCOMMON_BLOCK_SIZE_BITS.get(size_bits):
        length = plan.field(7, 0, 2**width - 1) + 1
        head += bits(length - 1, width)
    else:
        length = BLOCK_SIZES[size_bits]
    if width := UNCOMMON_RATE_BITS.get(rate_bits):
        head += bits(plan.field(8, 0, 2**width - 1), width)
    return to_bytes(head), length, channels_bits, number + (length if strategy else 1)


def coded_number(number):
    """As in UTF-8, with up to 6 further bytes."""
    if number < 128:
        return bits(number, 8)
    further = next(n for n in range(1, 7) if number < 2 ** (6 + 5 * n))
    first = "1" * (further + 1) + "0" + bits(number >> 6 * further, 6 - further)
    return first + "".join("10" + bits(number >> 6 * place, 6) for place in reversed(range(further)))


def subframe_signals(channels, channels_bits, depth):
    require(len(channels) == (channels_bits + 1 if channels_bits < 8 else 2), "channels bits")
    if channels_bits < 8:
        return [(x, depth) for x in channels]
    left, right = channels
    side = (left - right, depth + 1)
    return [[(left, depth), side], [side, (right, depth)], [((left + right) >> 1, depth), side]][channels_bits - 8]


def subframe(plan, x, depth):
    """Lists 9 to 15, and the coefficients."""
    kind, wasted = plan.field(9, 0, 3, guess=0), plan.field(10, 0, depth - 1)
    x, depth = x >> wasted, depth - wasted

    def start(type_bits, samples):
        wasted_bits = "1" + "0" * (wasted - 1) + "1" if wasted else "0"
        return bits(type_bits, 7) + wasted_bits + "".join(bits(sample, depth) for sample in samples.tolist())

    if kind in (CONSTANT, VERBATIM):
        return start(kind, x[:1] if kind == CONSTANT else x)
    if kind == FIXED:
        order = plan.field(11, 0, min(4, len(x)), guess=0)
        return start(8 + order, x[:order]) + residuals(plan, x, FIXED_COEFFICIENTS[order], 0)

    order, precision = plan.field(12, 1, min(32, len(x)), guess=0), plan.field(13, 1, 15)
    fitted = fit(x, plan.field(14, 0, 2), order)
    shift = plan.field(15, 0, 15, guess_shift(fitted, precision))
    coefficients, miss, limit = [], 0, 2 ** (precision - 1)
    for guess in guess_coefficients(fitted, shift):
        coefficients.append(plan.field(min(20 + miss.bit_length(), 27), -limit, limit - 1, guess))
        miss = coefficients[-1] - guess
    predictor = bits(precision - 1, 4) + bits(shift, 5) + "".join(bits(c, precision) for c in coefficients)
    return start(31 + order, x[:order]) + predictor + residuals(plan, x, coefficients, shift)


def residuals(plan, x, coefficients, shift):
    """Lists 16 to 19."""
    order = len(coefficients)
    predictions = sum(c * x[order - 1 - i : len(x) - 1 - i] for i, c in enumerate(coefficients))
    errors = (x[order:] - (predictions >> shift)).tolist()
    require(all(-(2**31) <= error < 2**31 for error in errors), "residual")

    method, partition_order = plan.field(16, 0, 1), plan.field(17, 0, 15, guess=0)
    size, left_over = divmod(len(x), 2**partition_order)
    require(not left_over and size >= order, "partition order")
    text, escape = bits(method, 2) + bits(partition_order, 4), 2 ** (4 + method) - 1
    for stop in range(size - order, len(errors) + 1, size):
        partition = errors[max(stop - size, 0) : stop]
        folded = [2 * error if error >= 0 else -2 * error - 1 for error in partition]
        parameter = plan.field(18, 0, escape, guess_rice_parameter(folded))
        text += bits(parameter, 4 + method)
        if parameter == escape:
            width = plan.field(19, 0, 31)
            text += bits(width, 5) + "".join(bits(error, width) for error in partition)
        else:
            text += "".join("0" * (n >> parameter) + "1" + bits(n, parameter) for n in folded)
    return text
