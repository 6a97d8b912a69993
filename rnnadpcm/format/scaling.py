"""The predictor works on the 16-bit scale, without offsets or digital silence. This maps a channel there and back."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import Depth

NATIVE_SHIFT = 15
SHIFTS = range(-113, 101)
"""Within these, any float32 peak reaches the working scale, and no output is subnormal."""
FINEST_UNIT = -9
"""On the working scale, 24 bits reach down to this power of two."""
LARGEST_FLOAT = float(np.finfo(np.float32).max)
BELOW_ONE = 1 - 2**-24
"""The last float32 before 1."""


def sample_range(depth: Depth) -> tuple[float, float]:
    return (-LARGEST_FLOAT, LARGEST_FLOAT) if depth == "float" else (-1, min(1 - 2 ** (1 - int(depth)), BELOW_ONE))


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

    def sounding_before(self, frame: int) -> int:
        edges = np.minimum(self.silences, frame)
        return frame - int(edges[1::2].sum() - edges[::2].sum())

    def silenced(self, values: Floats, depth: Depth) -> Floats:
        """The decoded samples for working values from which the silence was not cut out."""
        samples = self._on_grid(values, depth)
        for start, stop in self.silences.reshape(-1, 2).tolist():
            samples[start:stop] = 0
        return samples

    def restore(self, values: Floats, frames: int, depth: Depth) -> Floats:
        """The decoded samples for some working values."""
        if not len(self.silences):
            return self._on_grid(values, depth)
        samples = np.zeros(frames, np.float32)
        samples[self.sounding(frames)] = self._on_grid(values, depth)
        return samples

    def _on_grid(self, values: Floats, depth: Depth) -> Floats:
        """Eq. 8, in place for speed."""
        fraction_bits = self.shift - FINEST_UNIT if depth == "float" else int(depth) - 1
        exact = np.add(values, self.offset, dtype=np.float64)
        exact *= 2.0 ** (fraction_bits - self.shift)
        np.rint(exact, out=exact)
        exact *= 2.0**-fraction_bits
        samples: Floats = exact.clip(*sample_range(depth), out=exact).astype(np.float32)
        samples += 0  # This turns -0 into 0.
        return samples
