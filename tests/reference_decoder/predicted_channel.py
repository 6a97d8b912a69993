"""A predicted channel: its silences, the loop, and the way from values to samples."""

import numpy as np

from .arithmetic import f32, zeros
from .fields import require
from .kinds import FixedRate
from .paper import Paper
from .range_decoder import RangeDecoder, signed
from .rnn import Rnn
from .smoother import smooth


def decode_predicted(read_kind, data, header, frames):
    decoder = RangeDecoder(data)
    shift, offset, runs = (signed(n) for n in decoder.list(3))
    shift += 15
    require(-113 <= shift <= 100 and abs(offset) <= 32768 and 0 <= runs <= frames, "shift, offset or runs")
    is_sound = read_stretches(decoder, runs, frames)
    length = int(is_sound.sum())
    kind = read_kind(decoder, length)

    run_in = 32 if read_kind is FixedRate else 0
    values, means, scales, taps = loop(decoder, kind, header.model, run_in + length)
    if kind.strength:
        values = smooth(kind, values, means, scales, taps)

    samples = zeros(frames)
    samples[is_sound] = to_samples(values[run_in:], offset, shift, header.depth)
    return samples


def read_stretches(decoder, runs, frames):
    """Return whether each frame is sound."""
    is_sound = np.ones(frames, bool)
    start = 0
    for place, n in enumerate(decoder.list(2 * runs)):
        is_sound[start : start + n - 1] = place % 2 == 0
        start += n - 1
    require(start <= frames and is_sound.any(), "stretches")
    return is_sound


def loop(decoder, kind, model, length):
    predictor = Paper(model) if model.architecture == 3 else Rnn(model, length)
    values, means, scales, belows, aboves = zeros(5, length)
    taps = []
    for t in range(length):
        if t % 16 == 0 and t >= 48:
            predictor.adapt(t - 48, belows, aboves, scales)
        predictor.predict(t, kind.d(t, predictor.scale))
        means[t], scales[t] = predictor.mean, predictor.scale
        taps.append(predictor.taps)
        values[t], belows[t], aboves[t] = kind.read_value(decoder, t, means[t], scales[t])
        predictor.learn(t, values[t], kind.d(t, predictor.scale))
    return values, means, scales, np.array(taps)


def to_samples(values, offset, shift, depth):
    """Eq. 8"""
    f = (15, 23, shift + 9)[depth]
    samples = np.rint((values.astype(np.float64) + offset) * 2.0 ** (f - shift)) * 2.0**-f
    largest = float(np.finfo(f32).max)
    bounds = (-largest, largest) if depth == 2 else (-1, 1 - 2.0**-f)
    return np.clip(samples, *bounds).astype(f32)
