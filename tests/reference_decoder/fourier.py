"""The transform of format-smoother.md (eq. 21), and of format-envelope.md (eqs. B2 and B3)."""

from functools import cache

import numpy as np

from .arithmetic import f32


def rounded(table, bits):
    return (np.rint(table * 2**bits) / 2**bits).astype(f32)


def smoother_tables(size):
    angles = np.pi * np.arange(size) / size
    return rounded(np.cos(angles), 20), rounded(np.sin(angles), 20)


@cache
def tile_tables(size):
    """Eq. B2"""
    a = np.arange(2 * size) * (np.pi / size)
    c = s = 1
    for m in range(40, 0, -2):
        c, s = 1 - c * (a * a) / (m * (m - 1)), 1 - s * (a * a) / (m * (m + 1))
    return rounded(c, 24), rounded(s * a, 24)


def transform(x, y, cos, sin):
    # Eq. B3, which for a power of two only puts the numbers in bit-reversed order
    size = len(x)
    P = size & -size
    Q, stages = size // P, P.bit_length() - 1
    r = np.repeat([int(f"{p:0{stages}b}"[::-1], 2) for p in range(P)], Q)
    q = np.arange(size) % Q
    re, im = x[r], y[r]
    for i in range(1, Q):
        n, a = r + i * P, 2 * P * q * i % (2 * size)
        re += x[n] * cos[a] + y[n] * sin[a]
        im += y[n] * cos[a] - x[n] * sin[a]

    # Eq. 21
    for h in (Q << stage for stage in range(stages)):
        i = np.flatnonzero(np.arange(size) % (2 * h) < h)
        j, k = i + h, i % (2 * h)
        c, s = cos[k * size // h], sin[k * size // h]
        p, q = re[j] * c + im[j] * s, im[j] * c - re[j] * s
        re[i], im[i], re[j], im[j] = re[i] + p, im[i] + q, re[i] - p, im[i] - q
    return re, im
