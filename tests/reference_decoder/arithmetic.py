"""format-signal.md, "Arithmetic".

In NumPy 2 a Python number beside a float32 is first rounded to float32, which is the format's rule for constants.
"""

import numpy as np

f32 = np.float32
SIXTH = float(f32(1 / 6))


def vector(*elements):
    return np.array(elements, f32)


def zeros(*shape):
    return np.zeros(shape, f32)


def join(*parts):
    return np.concatenate(parts, dtype=f32)


def clamp(x, a, b):
    # fmax and fmin, unlike maximum and minimum, turn a NaN into the bound, as the format does.
    if isinstance(x, np.ndarray):
        return np.fmin(np.fmax(x, a), b)
    x = x if x > a else type(x)(a)
    return x if x < b else type(x)(b)


def total(v):
    """Sum over the first axis."""
    while len(v) > 1:
        half = len(v) // 2
        v = v[:half] + v[half:]
    return v[0]


def dot(a, b):
    return total(a * b)


def sum_in_order(terms):
    """Sum over the first axis. np.sum would be free to reorder."""
    return np.add.accumulate(terms)[-1]


def mix(matrix, v):
    s = sum_in_order((matrix * v[:, None]).reshape(len(v) // 4, 4, -1))
    return (s[0] + s[2]) + (s[1] + s[3])


def push(v, x):
    return join([x], v[:-1])


def log2(x):
    return x.view(np.int32).astype(f32) * 2**-23 - 127


def tail(z):
    """Eq. 1, for a float32 or a Python float."""
    x = clamp(abs(z), 0, 100) * 0.125
    g = (1 + x) + (x * x) * (0.5 + x * SIXTH)
    for _ in range(3):
        g = g * g
    b = 1 / (1 + g)
    return 1 - b if z < 0 else b


def level(p):
    """Eq. B5 of format-envelope.md, for an array."""
    half, exponent = np.frexp(np.fmax(p, 2**-24))
    f = half * 2 - 1
    return (exponent - 1).astype(f32) + (f + 11 / 32 * (f * (1 - f)))


def power(levels):
    """Eq. B5, the other way."""
    e = np.floor(levels)
    f = levels - e
    return np.ldexp(1 + (f - 11 / 32 * (f * (1 - f))), e.astype(int))
