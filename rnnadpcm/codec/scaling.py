"""The predictor works on the 16-bit scale, without offsets or digital silence. This maps a channel there and back."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.codec.engine import Floats
from rnnadpcm.settings import Depth

NATIVE_SHIFT = 15
SHIFTS = range(-113, 101)
"""Within these, any float32 peak reaches the working scale, and no output is subnormal."""
FINEST_UNIT = -9
"""On the working scale, 24 bits reach down to this power of two."""
MIN_SILENCE = 64
LARGEST_FLOAT = float(np.finfo(np.float32).max)


class Scaling(NamedTuple):
    shift: int
    """Working values are samples times 2^shift, less the offset."""
    offset: int
    silences: NDArray[np.int64]
    """Where runs of zeros start and stop, in turn. They are cut out, so that the predictor sleeps through them."""

    def sounding(self, frames: int) -> NDArray[np.bool_] | slice:
        if not len(self.silences):
            return slice(None)
        lengths = np.diff(self.silences, prepend=0, append=frames)
        return np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)

    def restore(self, values: Floats, frames: int, depth: Depth) -> Floats:
        """The decoded samples for some working values."""
        if depth == "float":
            fraction_bits, low, high = self.shift - FINEST_UNIT, -LARGEST_FLOAT, LARGEST_FLOAT
        else:
            fraction_bits = int(depth) - 1
            low, high = -1, 1 - 2**-fraction_bits
        steps = np.rint((values.astype(np.float64) + self.offset) * 2.0 ** (fraction_bits - self.shift))
        samples = np.zeros(frames, np.float32)
        # Adding zero turns -0 into 0.
        samples[self.sounding(frames)] = np.clip(steps * 2.0**-fraction_bits, low, high) + 0.0
        return samples


class Working(NamedTuple):
    values: Floats
    scaling: Scaling
    unit: int | None
    """The largest power of two that divides every value, unless they are too fine for exact coding."""


def _silences(samples: Floats) -> NDArray[np.int64]:
    silent = np.concatenate([[False], samples == 0, [False]])
    runs = np.flatnonzero(silent[1:] != silent[:-1]).reshape(-1, 2)
    return runs[runs[:, 1] - runs[:, 0] >= MIN_SILENCE].ravel()


def to_working(samples: Floats, centred: bool) -> Working:
    """Scale a channel that is not all zeros."""
    peak = float(max(samples.max(), -samples.min()))
    shift = min(NATIVE_SHIFT - math.frexp(peak)[1], SHIFTS[-1])
    fine = samples * np.float64(2.0 ** (shift - FINEST_UNIT))
    integers, unit = fine.astype(np.int32), None
    if np.array_equal(integers, fine):
        bits = int(np.bitwise_or.reduce(integers))
        unit = FINEST_UNIT + (bits & -bits).bit_length() - 1
        if peak <= 1 and unit - shift >= -NATIVE_SHIFT:
            unit, shift = unit + NATIVE_SHIFT - shift, NATIVE_SHIFT

    scaling = Scaling(shift, 0, _silences(samples))
    values = samples[scaling.sounding(len(samples))] * np.float64(2.0**shift)
    grain = 1 << max(unit or 0, 0)
    offset = round(float(values.mean()) / grain) * grain if centred else 0
    if unit is not None and max(values.max() - offset, offset - values.min()) > 2.0 ** (unit + 24):
        offset = 0
    return Working((values - offset).astype(np.float32), scaling._replace(offset=offset), unit)
