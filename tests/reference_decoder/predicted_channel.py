"""format-signal.md, "A predicted channel": its silences, its strands, the loop, and the way from values to samples."""

from copy import copy
from itertools import accumulate, pairwise

import numpy as np

from .arithmetic import f32, zeros
from .fields import require
from .kinds import FixedRate
from .model_file import PAPER_ARCHITECTURE, RNN_SIZES
from .paper import Paper
from .range_decoder import RangeDecoder, signed
from .rnn import Rnn
from .smoother import smooth

RUN_IN = 32  # The samples that a fixed rate drops
FRACTION_BITS = {0: 15, 1: 23, 3: 31}  # `f` of eq. 8, at the depths of integers


def decode_predicted(read_kind, data, header, frames):
    decoder = RangeDecoder(data)
    shift, offset, is_sound = read_opening(decoder, frames)
    length = int(is_sound.sum())
    kind = read_kind(decoder, length)
    run_in = RUN_IN if read_kind is FixedRate else 0
    values = decode_sequence(decoder, data, kind, header.model, run_in + length)
    samples = zeros(frames)
    samples[is_sound] = to_samples(values[run_in:], offset, shift, header.depth)
    return samples


def read_opening(decoder, frames):
    """Items 1 and 2. Returns the shift, the offset, and whether each frame is sound."""
    shift, offset, runs = map(signed, decoder.list(3))
    shift += 15
    require(-113 <= shift <= 100 and abs(offset) <= 32768 and 0 <= runs <= frames, "shift, offset or runs")
    is_sound = np.ones(frames, bool)
    start = 0
    for place, n in enumerate(decoder.list(2 * runs)):
        is_sound[start : start + n - 1] = place % 2 == 0
        start += n - 1
    require(start <= frames and is_sound.any(), "silences")
    return shift, offset, is_sound


def decode_sequence(decoder, data, kind, model, length):
    """Return the values, smoothed. `decoder` reads `data`, and has just read the kind's lists."""
    is_lone = isinstance(kind, FixedRate) or model.architecture == PAPER_ARCHITECTURE
    quantity = 1 if is_lone else min(1 + length // 16384, RNN_SIZES[model.architecture].most_strands)
    decoders = [decoder]
    if quantity > 1:
        cuts = list(accumulate((1 - n for n in decoder.list(quantity)), initial=len(data)))
        require(cuts[-1] >= 0, "sizes of the strands")
        decoders = [RangeDecoder(data[start:stop]) for stop, start in pairwise(cuts)]

    strands, starts = [], [n * 64 * (length // (64 * quantity)) for n in range(quantity)]
    for source, (start, stop) in zip(decoders, pairwise([*starts, length]), strict=True):
        strands.append(Strand(kind, model, stop - start, start))
        strands[-1].run(source, stop - start)
    return smooth(kind, strands) if kind.strength else np.concatenate([strand.values for strand in strands])


class Strand:
    """A predictor and what is kept of its samples. It begins at place `start` of the whole sequence."""

    def __init__(self, kind, model, length, start=0):
        self.kind = copy(kind)  # A trellis has a register for each strand.
        self.start, self.t = start, 0
        self.predictor = Paper(model) if model.architecture == PAPER_ARCHITECTURE else Rnn(model, length)
        self.values, self.means, self.scales, self.belows, self.aboves = zeros(5, length)
        self.taps = []

    def run(self, decoder, quantity):
        """Run "The loop" over the next samples. Returns their values."""
        kind, predictor = self.kind, self.predictor
        for t in range(self.t, self.t + quantity):
            step = kind.step_at(self.start + t)
            if t % 16 == 0 and t >= 48:
                predictor.adapt(t - 48, self.belows, self.aboves, self.scales)
            predictor.predict(t, kind.d(step, predictor.scale))
            mean, scale = self.means[t], self.scales[t] = predictor.mean, predictor.scale
            self.taps.append(predictor.taps)
            self.values[t], self.belows[t], self.aboves[t] = kind.read_value(decoder, step, mean, scale)
            predictor.learn(t, self.values[t], kind.d(step, scale))
        self.t += quantity
        return self.values[self.t - quantity : self.t]


def to_samples(values, offset, shift, depth):
    """Eq. 8"""
    f = FRACTION_BITS.get(depth, shift + 9)
    return within_depth(np.rint((values.astype(np.float64) + offset) * 2.0 ** (f - shift)) * 2.0**-f, depth)


def within_depth(samples, depth):
    largest = float(np.finfo(f32).max)
    bounds = (-largest, largest) if depth == 2 else (-1, 1 - 2.0 ** -min(FRACTION_BITS[depth], 24))
    return np.clip(samples, *bounds).astype(f32) + 0  # Adding +0 turns -0 into +0.
