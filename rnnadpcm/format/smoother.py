"""Outside the coding loop, a small network looks at the decoded signal on both sides of each sample and refines it.

It serves every predictor. A channel names one of the smoothers here, and how much of its estimate to apply.
"""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.grids import Quantizer
from rnnadpcm.format.kernels.memory import BATCH, TRACE_ROWS
from rnnadpcm.format.kernels.smoother_memory import (
    SMOOTHER_INPUTS,
    SMOOTHER_SIGNALS,
    SMOOTHER_WEIGHTS,
    smoother_memory,
)
from rnnadpcm.runtime.arrays import F4, I8, Floats, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

WINDOW_SIZES = (256, 256, 512, 512) * 2
"""One for each smoother: shaped and white noise in a narrow band and in a wide one, and then all four on a trellis.

A released one's weights never change.
"""
STRENGTH_UNIT = 1 / 16
MAX_STRENGTH = 31


def weights_file(smoother: int) -> Path:
    return Path(__file__).parents[1] / "models" / f"smoother-{smoother}.f16"


@functools.cache
def _weights(smoother: int) -> NDArray[Any]:
    return np.frombuffer(weights_file(smoother).read_bytes(), "<f2").astype(np.float32).view(SMOOTHER_WEIGHTS)


@functools.cache
def tables(size: int) -> NDArray[Any]:
    """Sines and cosines of multiples of pi / size, from square roots alone so that they are the same everywhere."""
    cosine, sine, order = 0.0, 1.0, np.arange(2, dtype=np.int32)
    while len(order) < size:
        cosine = math.sqrt((1 + cosine) / 2)
        sine /= 2 * cosine
        order = np.concatenate([2 * order, 2 * order + 1])
    points = [(1.0, 0.0)]
    while len(points) < size:
        x, y = points[-1]
        points.append((x * cosine - y * sine, y * cosine + x * sine))
    table = np.zeros(1, smoother_memory(size)[1])
    table["cosines"], table["sines"] = np.rint(np.transpose(points) * 2**20) / 2**20 + 0.0
    table["reversed"] = order
    return table


def estimate(trace: Floats, quantizer: Quantizer, count: int, smoother: int) -> Floats:
    """The likely error of each of the first `count` decoded values."""
    return estimate_errors(WINDOW_SIZES[smoother], _weights(smoother), trace, quantizer, count)[0]


def apply(values: Floats, errors: Floats, strength: int) -> Floats:
    return values + errors * np.float32(strength * STRENGTH_UNIT)


@functools.cache
def _smoother(size: int) -> Kernel:
    dtypes = *smoother_memory(size), SMOOTHER_WEIGHTS, I8, F4, F4, F4, F4, F4
    return Kernel("rnnadpcm.format.kernels.smoother", "estimate_errors", dtypes)


KERNELS = [_smoother(size) for size in WINDOW_SIZES]


def estimate_errors(
    size: int, weights: NDArray[Any], trace: Floats, quantizer: Quantizer, count: int, keep: bool = False
) -> tuple[Floats, Floats]:
    """The smoother's estimate and, if asked, what its network saw: by group of windows, bin, input and window."""
    hop, steps, segment_size = size // 2, quantizer.steps, quantizer.segment_size
    assert len(trace) == TRACE_ROWS and count <= min(trace.shape[1], len(steps) * segment_size)
    assert trace.shape[1] % BATCH == segment_size % BATCH == 0
    groups, sizes = -(-(count + hop) // (BATCH * hop)), np.array([segment_size, count], I8)
    work, errors = aligned_zeros(1, smoother_memory(size)[0]), aligned_zeros((groups * BATCH + 1) * hop, F4)
    kept = np.zeros((groups * keep, hop + 1, SMOOTHER_INPUTS + 2 * SMOOTHER_SIGNALS, BATCH), F4)
    scales = steps * (steps > quantizer.exact_up_to)
    _smoother(size)(work, tables(size), weights, sizes, trace, steps, scales, errors, kept)
    return errors[hop:][:count], kept
