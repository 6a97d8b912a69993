"""FLAC frames with random choices throughout, of shapes that RFC 9639 allows and no encoder writes."""

import random

import numpy as np

FIXED = [[], [1], [2, -1], [3, -3, 1], [4, -6, 4, -1]]
DEPTH_CODES = {8: 1, 12: 2, 16: 4, 20: 5, 24: 6, 32: 7}


def field(value, width):
    return f"{value % 2**width:0{width}b}" if width else ""


def crc(text, polynomial, width):
    state = 0
    for bit in text:
        state = (state << 1 ^ polynomial * (state >> width - 1 ^ int(bit))) % 2**width
    return field(state, width)


def utf8(number):
    if number < 128:
        return field(number, 8)
    size = next(size for size in range(2, 8) if number < 2 ** (5 * size + 1))
    digits = field(number, 5 * size + 1)
    return (
        "1" * size
        + "0"
        + digits[: 7 - size]
        + "".join("10" + digits[i : i + 6] for i in range(7 - size, len(digits), 6))
    )


def residual(rng, errors, size, order):
    splits = rng.choice([n for n in range(9) if size % 2**n == 0 and size >> n > order])
    method = int(max(map(abs, errors)) > 2**15 or rng.random() < 0.3)
    text, padded, escape = field(method, 2) + field(splits, 4), [None] * order + errors, 2 ** (4 + method) - 1
    for start in range(0, size, size >> splits):
        part = [error for error in padded[start : start + (size >> splits)] if error is not None]
        folded = [2 * error if error >= 0 else -2 * error - 1 for error in part]
        width = max(folded).bit_length()
        if rng.random() < 0.2 and width < 32:
            text += field(escape, 4 + method) + field(width, 5) + "".join(field(error, width) for error in part)
        else:
            rice = min(max(width - rng.randrange(8), 0), escape - 1)
            text += field(rice, 4 + method) + "".join("0" * (n >> rice) + "1" + field(n, rice) for n in folded)
    return text


def subframe(rng, signal, bits):
    wasted = max((n for n in range(bits - 1) if not any(x % 2**n for x in signal)), default=0)
    signal, bits = [x >> wasted for x in signal], bits - wasted
    flag = "1" + field(1, wasted) if wasted else "0"
    if len(set(signal)) == 1:
        return field(0, 7) + flag + field(signal[0], bits)
    if rng.random() < 0.4:
        taps, shift, described = rng.choice(FIXED), 0, ""
        code = 8 + len(taps)
    else:
        precision, shift = rng.randint(1, 15), rng.randrange(16)
        taps = [rng.randrange(-(2 ** (precision - 1)), 2 ** (precision - 1)) for _ in range(rng.randint(1, 32))]
        described = field(precision - 1, 4) + field(shift, 5) + "".join(field(tap, precision) for tap in taps)
        code = 31 + len(taps)
    order = len(taps)
    sums = (sum(tap * signal[t - 1 - i] for i, tap in enumerate(taps)) for t in range(order, len(signal)))
    errors = [x - (total >> shift) for x, total in zip(signal[order:], sums, strict=True)]
    if not errors or max(map(abs, errors)) >= 2**31 or rng.random() < 0.1:
        return field(1, 7) + flag + "".join(field(x, bits) for x in signal)
    warm_up = "".join(field(x, bits) for x in signal[:order])
    return field(code, 7) + flag + warm_up + described + residual(rng, errors, len(signal), order)


def frame(rng, columns, bits, number):
    size, assignment, depths = len(columns[0]), len(columns) - 1, [bits] * len(columns)
    if len(columns) == 2:
        left, right = columns
        side, mid = [a - b for a, b in zip(*columns, strict=True)], [a + b >> 1 for a, b in zip(*columns, strict=True)]
        assignment, columns = rng.choice([(1, columns), (8, [left, side]), (9, [side, right]), (10, [mid, side])])
        depths = [bits + (column is side) for column in columns]
    size_code, size_text = {192: (1, ""), 256: (8, ""), 576: (2, "")}.get(size) or rng.choice(
        [(6, field(size - 1, 8)), (7, field(size - 1, 16))]
    )
    rate_code, rate_text = rng.choice(
        [(0, ""), (4, ""), (12, field(8, 8)), (13, field(8000, 16)), (14, field(800, 16))]
    )
    text = field(0xFFF9, 16) + field(size_code, 4) + field(rate_code, 4) + field(assignment, 4)
    text += field(DEPTH_CODES.get(bits, 0), 3) + "0" + utf8(number) + size_text + rate_text
    text += crc(text, 7, 8) + "".join(subframe(rng, *pair) for pair in zip(columns, depths, strict=True))
    text += "0" * (-len(text) % 8)
    return text + crc(text, 0x8005, 16)


def made_up(seed, first_number=None):
    """Frames with random choices throughout, their samples and their depth."""
    rng, text, blocks = random.Random(seed), "", []
    bits, channels = rng.choice([4, 7, *DEPTH_CODES]), rng.choice([1, 2, 2, 2, 3, 8])
    number = rng.randrange(2 ** rng.randrange(36)) if first_number is None else first_number
    for size in [*rng.choices([16, 33, 64, 192, 256, 576 if channels < 3 else 48], k=2), rng.randint(1, 20)]:
        columns = []
        for _ in range(channels):
            wasted, top = rng.choice([0, 0, 1, bits - 2]), rng.choice([0, 1, bits // 2, bits - 1, bits - 1])
            columns.append([rng.randrange(-(2**top), 2**top) >> wasted << wasted if top else -3 for _ in range(size)])
        text += frame(rng, columns, bits, number)
        blocks.append(np.array(columns).T)
        number += size
    return int(text, 2).to_bytes(len(text) // 8), np.concatenate(blocks) / 2 ** (bits - 1), bits


def made_up_file(seed):
    data, samples, bits = made_up(seed, first_number=0)
    shape = 8000 << 44 | samples.shape[1] - 1 << 41 | bits - 1 << 36 | len(samples)
    return b"fLaC\x80\0\0\x22\0\x10\x02\x40" + bytes(6) + shape.to_bytes(8) + bytes(16) + data
