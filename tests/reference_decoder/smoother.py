"""format-smoother.md: the smoother of a lossy channel."""

import math

import numpy as np

from .arithmetic import f32, join, log2, sum_in_order, zeros
from .fourier import smoother_tables, transform
from .model_file import read_smoother


def smooth(kind, strands):
    values = join(*(strand.values for strand in strands))
    weights = read_smoother(kind.smoother)
    size = 256 if kind.smoother in (0, 1, 4, 5) else 512
    half, length, steps = size // 2, len(values), kind.steps
    cos, sin = smoother_tables(size)

    # Both start half a window before sample 0.
    padded = np.pad(np.hstack([signals(strand, steps[strand.start :]) for strand in strands]), ((0, 0), (half, size)))
    estimate = zeros(half + length + size)
    for start in range(0, half + length, half):
        estimate[start : start + size] += window(padded[:, start : start + size], weights, cos, sin)
    estimate = estimate[half : half + length]

    # Eq. 24
    return np.where(steps > kind.unit, values + (estimate * steps) * (kind.strength / 16), values)


def signals(strand, steps):
    """Eq. 20"""
    values, means, scales, taps = strand.values, strand.means, strand.scales, np.array(strand.taps)
    length, quantity = taps.shape
    steps = steps[:length]
    e = values - means
    own = e / ((3 * (scales * scales) + (1 / 6) * (e * e)) + (1 / 12) * (steps * steps))
    later = zeros(length)
    for k in range(quantity - 1):
        terms = taps[1 + k :, k] * own[1 + k :]
        later[: len(terms)] += terms
    later[np.arange(length) + quantity - 1 >= math.ceil(length / 16) * 16] = 0
    return np.array([values / steps, own * steps, (later - own) * steps])


def window(x, weights, cos, sin):
    """Return what one window of the three signals adds to the estimate."""
    size = len(sin)
    half = size // 2

    # Eq. 22
    u, w, logs = zeros(3, 3, half + 1)
    for s in range(3):
        re, im = (part[: half + 1] for part in transform(x[s] * sin, zeros(size), cos, sin))
        p = (re * re + im * im) * (32 / size) + 0.25
        u[s], w[s], logs[s] = re * (1 / 16 / np.sqrt(p)), im * (1 / 16 / np.sqrt(p)), log2(p) * 0.2

    k = np.arange(half + 1)
    inputs = [
        np.full(half + 1, sum_in_order(logs[0]) * (2 / size)),
        k.astype(f32) * (2 / half) - 1,
        *((u[s] * u[r] + w[s] * w[r]) * (8192 / size) for s, r in ((0, 1), (1, 2), (2, 0))),
        *(logs[s][np.clip(k + i - 2, 0, half)] for s in range(3) for i in range(5)),
    ]

    # Eq. 23
    units = np.fmax(layer(weights.biases, weights.hidden.T, inputs), 0)
    g = layer(weights.offsets, weights.output, units)
    re, im = sum_in_order(g * u), -sum_in_order(g * w)
    re, _ = transform(join(re, re[half - 1 : 0 : -1]), join(im, -im[half - 1 : 0 : -1]), cos, sin)
    return re * (sin * (8 / size))


def layer(biases, rows, inputs):
    """Return a row for each output, with a column for each bin."""
    sums = biases[:, None]
    for row, bins in zip(rows, inputs, strict=True):
        sums = sums + bins * row[:, None]
    return sums
