"""format-wide.md, with that page's equation numbers. A system is a pair (U, P)."""

import math
import struct
from fractions import Fraction
from itertools import accumulate
from types import SimpleNamespace

import numpy as np

from .fields import Fields, require
from .payload import decode_payload
from .range_decoder import RangeDecoder, fresh_contexts, signed

FLOAT32 = SimpleNamespace(system=(-149, 24), highest=129, bits=32)
FLOAT64 = SimpleNamespace(system=(-1074, 53), highest=1025, bits=64)


def decode_wide(payload, header, frames):
    fields, remainders = Fields(payload), []
    for number in range(header.channels):
        data = fields.sized()
        require(len(data) != 1 or data[0] < number, "channel of the remainders")
        remainders.append(remainders[data[0]] if len(data) == 1 else data)
    tops = decode_payload(fields.rest(), SimpleNamespace(**vars(header) | {"depth": 1}), frames)

    native = FLOAT32 if header.depth == 5 else FLOAT64
    samples = tops.astype(f"f{native.bits // 8}")
    for number, data in enumerate(remainders):
        if data:
            words = decode_channel(Fields(data), [int(top * 2**23) for top in tops[:, number]], native)
            samples.view(f"u{native.bits // 8}")[:, number] = words
    if header.depth == 4:
        require(np.all((samples >= -1) & (samples < 1) & (samples * 2**31 % 1 == 0)), "sample")
    return samples


def decode_channel(fields, tops, native):
    """Return the bits of each sample."""
    step, offset = struct.unpack("<dd", fields.take(16))
    require(2**-900 <= step <= 2**900 and (2**-900 <= abs(offset) <= 2**900 or str(offset) == "0.0"), "step or offset")
    decoder = RangeDecoder(fields.rest())
    coarser, precision, coded = decoder.list(3)
    system = (native.system[0] + coarser - 1, precision)
    require(precision <= native.system[1] and sum(system) <= native.highest and coded <= 2, "system")
    hs = list(accumulate(map(signed, decoder.list(math.ceil(len(tops) / 256)))))
    require(all(h >= 0 and math.ldexp(step, -h) >= 2**-900 for h in hs), "h")

    words, lists = [], [fresh_contexts(), fresh_contexts()]
    for t, k in enumerate(tops):
        # Eq. 1
        base, next_base = (place_of(top * math.ldexp(step, -hs[t // 256]) + offset, system) for top in (k, k + 1))
        miss = read_miss(decoder, lists[k != 0], next_base - base) if coded == 2 else 0
        place = (base + miss + 2**63) % 2**64 - 2**63
        rank = rank_of(*number_of(place if place >= 0 else -1 - place, system), native.system)
        require(rank < 2 ** (native.bits - 1), "rank")
        words.append(rank + ((place < 0) << (native.bits - 1)))
    return words


def read_miss(decoder, contexts, distance):
    c = decoder.number(contexts)
    require(c <= 66, "remainder")
    if c == 1:
        return raw_bits(decoder, max(distance - 1, 0).bit_length())
    if c == 2:
        return 0
    f = 2 ** (c - 3) + raw_bits(decoder, c - 3)
    return f // 2 if f % 2 == 0 else -(f + 1) // 2


def raw_bits(decoder, quantity):
    lowest = decoder.uniform(min(quantity, 32)) if quantity else 0
    return lowest + (decoder.uniform(quantity - 32) << 32 if quantity > 32 else 0)


def number_of(rank, system):
    """Eq. 2. Returns m and e."""
    u, p = system
    q = max(rank >> (p - 1), 1) - 1
    return rank - (q << (p - 1)), u + q


def rank_of(m, e, system):
    """The rank of the system's number nearest to m * 2^e, with halves rounded up."""
    u, p = system
    q = max(m.bit_length() + e - p - u, 0) if m else 0
    return (q << (p - 1)) + math.floor(m * Fraction(2) ** (e - u - q) + Fraction(1, 2))


def place_of(x, system):
    m, denominator = abs(x).as_integer_ratio()
    rank = rank_of(m, 1 - denominator.bit_length(), system)
    return -1 - rank if math.copysign(1, x) < 0 else rank
