"""format-signal.md, "Range decoder", with its bits and lists."""

from collections import defaultdict

from .fields import require

COUNTS = 2**40


class RangeDecoder:
    def __init__(self, data):
        self.bits = (byte >> place & 1 for byte in data for place in reversed(range(8)))
        self.low = self.next_bits(63)
        self.range = 2**63
        self.bytes_passed = 0

    def next_bits(self, quantity):
        number = 0
        for _ in range(quantity):
            number = 2 * number + next(self.bits, 0)
        return number

    def symbol(self, first, lowest, highest):
        """Read a symbol from `lowest` to `highest`, where k owns the counts from first(k) up to first(k + 1)."""
        r = self.range // COUNTS
        while lowest < highest:
            middle = (lowest + highest + 1) // 2
            if first(middle) * r <= self.low:
                lowest = middle
            else:
                highest = middle - 1

        # Eq. 2
        start, stop = first(lowest), first(lowest + 1)
        self.low -= start * r
        self.range = (stop - start) * r
        require(0 <= self.low < self.range, "range-coded data")
        while self.range <= 2**55:
            self.range *= 256
            self.low = self.low * 256 + self.next_bits(8)
            self.bytes_passed += 1
        return lowest

    def uniform(self, bits):
        return self.symbol(lambda k: k * (COUNTS >> bits), 0, 2**bits - 1)

    def bit(self, split):
        return self.symbol(lambda k: (0, split, COUNTS)[k], 0, 1)

    def counted_bit(self, context):
        n0, n1 = context
        bit = self.bit(COUNTS // (2 * (n0 + n1) + 2) * (2 * n0 + 1))
        context[bit] += 1
        return bit

    def number(self, contexts):
        """Eq. 3"""
        length = 0
        while length < 30 and self.counted_bit(contexts[length, 0]):
            length += 1
        n = 1
        for _ in range(length):
            n = 2 * n + (self.counted_bit(contexts[length, n]) if n < 16 else self.uniform(1))
        return n

    def list(self, quantity):
        contexts = fresh_contexts()
        return [self.number(contexts) for _ in range(quantity)]


def fresh_contexts():
    return defaultdict(lambda: [0, 0])


def signed(n):
    return (n - 1) // 2 if n % 2 else -n // 2
