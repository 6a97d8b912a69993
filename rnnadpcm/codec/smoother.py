"""Outside the coding loop, a small network looks at the decoded signal on both sides of each sample and refines it.

It serves every predictor. A channel names one of the smoothers here, and how much of its estimate to apply.
"""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.codec import engine
from rnnadpcm.codec.engine import Floats, Quantizer
from rnnadpcm.measures import energy
from rnnadpcm.model import WIDE_FROM_HZ
from rnnadpcm.records import BATCH, LATER_TERM, OWN_TERM, SMOOTHER_SIGNALS, SMOOTHER_WEIGHTS, VALUE, smoother_records
from rnnadpcm.settings import Tune

FRAME_SIZES = (256, 256, 512, 512)
"""One for each smoother: narrow and wide bands, shaped and white noise. A released one's weights never change."""
STRENGTH_UNIT = 1 / 16
MAX_STRENGTH = 31


def smoother_for(rate: int, tune: Tune) -> int:
    return 2 * (rate >= WIDE_FROM_HZ) + (tune == "snr")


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
    table = np.zeros(1, smoother_records(size)[1])
    table["cosines"], table["sines"] = np.rint(np.transpose(points) * 2**20) / 2**20 + 0.0
    table["reversed"] = order
    return table


def padded(signals: Floats, size: int) -> Floats:
    """Signals with a hop of zeros before them, and enough after to fill the last group of frames."""
    hop, count = size // 2, signals.shape[-1]
    result = np.zeros((*signals.shape[:-1], -(-(count + hop) // (BATCH * hop)) * BATCH * hop + hop), np.float32)
    result[..., hop : hop + count] = signals
    return result


def signals_of(trace: Floats, steps: Floats) -> Floats:
    """What the smoother looks at, in units of each sample's step."""
    signals = np.empty((SMOOTHER_SIGNALS, len(steps)), np.float32)
    value, own, later = (trace[row, : len(steps)] for row in (VALUE, OWN_TERM, LATER_TERM))
    signals[0], signals[1], signals[2] = value / steps, own * steps, (later - own) * steps
    return signals


def estimate(trace: Floats, quantizer: Quantizer, count: int, smoother: int) -> Floats:
    """The likely error of each decoded value."""
    size, steps = FRAME_SIZES[smoother], quantizer.sample_steps(count)
    errors = engine.estimate_errors(tables(size), _weights(smoother), padded(signals_of(trace, steps), size))[0]
    scaled: Floats = errors[size // 2 :][:count] * (steps * (steps > quantizer.exact_up_to))
    return scaled


def apply(values: Floats, errors: Floats, strength: int) -> Floats:
    return values + errors * np.float32(strength * STRENGTH_UNIT)


def fit_strength(estimated: Floats, actual: Floats) -> int:
    """The strength that leaves the least squared error. On audio unlike speech it may be none."""
    power = energy(estimated)
    best = float((estimated * actual).sum(dtype=np.float64)) / power if power else 0
    return min(max(round(best / STRENGTH_UNIT), 0), MAX_STRENGTH)
