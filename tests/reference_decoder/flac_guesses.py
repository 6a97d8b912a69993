"""format-flac.md, "Guesses", with that page's equation numbers. All is float64."""

import math

import numpy as np

from .arithmetic import sum_in_order


def weight(window, t, length):
    e = min(t, length - 1 - t)
    if window == 2:
        d = (e + 1) - 2 / max(length - 1, 1)
        return d * d - 1
    p = length // (4, 12)[window] - 1
    if e >= p:
        return 1.0
    a, s = 1.5707963267948966 * e / p, 1.0
    for n in range(12, 0, -2):
        s = 1 - s * (a * a) / (n * (n + 1))
    return (s * a) * (s * a)


def fit(x, window, order):
    # Eq. 1
    length = len(x)
    y = np.pad(x * np.array([weight(window, t, length) for t in range(length)]), (0, order))
    r = [float(sum_in_order(y[:length] * y[j : j + length])) for j in range(order + 1)]

    # Eq. 2
    c, error = [], r[0]
    for m in range(order):
        u = r[m + 1]
        for i in range(m):
            u -= c[i] * r[m - i]
        k = u / error if abs(u) < error else 0.0
        c = [*(c[i] - k * c[m - 1 - i] for i in range(m)), k]
        error *= 1 - k * k
    return c


def guess_shift(c, precision):
    """Eq. 3"""
    return max((s for s in range(1, 16) if max(map(abs, c)) * 2**s < 2 ** (precision - 1)), default=0)


def guess_coefficients(c, shift):
    """Eq. 4"""
    carried = 0.0
    for coefficient in c:
        carried += min(max(coefficient * 2**shift, -32768), 32768)
        guess = math.trunc(carried + 0.5 if carried >= 0 else carried - 0.5)
        carried -= guess
        yield guess


def guess_rice_parameter(folded):
    """Eq. 5"""
    return max((sum(folded) // len(folded)).bit_length() - 1, 0) if folded else 0
