"""A linked channel is an earlier one, filtered, plus a remainder that is coded like any channel."""

from typing import NamedTuple

import numpy as np

from rnnadpcm.format.grids import Kind, Numbers, check, unfold_signs
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.scaling import sample_range
from rnnadpcm.runtime.arrays import F4, Doubles, Floats
from rnnadpcm.runtime.loader import Kernel
from rnnadpcm.settings import Depth

HEAD_BYTES = 4
"""The kind, the source channel, and the size of the filter's range-coded numbers."""
MAX_REACH = 1024
MAX_INTEGER = 1 << 24
"""The filter's taps and inputs are integers that a float32 holds, so none of its sums is ever subnormal."""
MAX_GRID_BITS = 100
MAX_TAP_BITS = 30

_CORRELATE = Kernel("rnnadpcm.format.kernels.convolution", "correlate", (F4, F4, F4))
_SUMS_AT_ONCE = 128


class Link(NamedTuple):
    source: int
    grid_bits: int
    """The filter takes and gives multiples of 2^-grid_bits."""
    tap_bits: int
    taps: Numbers
    """In units of 2^-tap_bits, from `reach` frames back to as many ahead."""

    @property
    def reach(self) -> int:
        return len(self.taps) // 2

    def predict(self, source: Floats) -> Doubles:
        sums = np.empty(-(-len(source) // _SUMS_AT_ONCE) * _SUMS_AT_ONCE, F4)
        signal = np.zeros(len(sums) + 2 * self.reach, F4)
        integers = np.rint(source * np.float64(2.0**self.grid_bits))
        signal[self.reach :][: len(source)] = integers.clip(-MAX_INTEGER, MAX_INTEGER)
        _CORRELATE(signal, self.taps.astype(F4), sums)
        prediction: Doubles = np.rint(sums[: len(source)] * np.float64(2.0**-self.tap_bits)) * 2.0**-self.grid_bits
        return prediction

    def restore(self, remainder: Floats, source: Floats, depth: Depth) -> Floats:
        """The channel's samples. Its last `reach` are right only if `source` goes on to the end of the block."""
        return (np.clip(self.predict(source) + remainder, *sample_range(depth)) + 0.0).astype(F4)


def split_link(data: bytes, channel: int, depth: Depth) -> tuple[Link | None, bytes]:
    """A channel's link, if it has one, and the bytes that code the rest of it."""
    if data[0] != Kind.LINKED:
        return None, data
    end = HEAD_BYTES + int.from_bytes(data[2:HEAD_BYTES], "little")
    check(end < len(data) and data[1] < channel and data[end] not in (Kind.LINKED, Kind.GLITCHES), "link")
    reader = RangeReader(data[HEAD_BYTES:end])
    grid_bits, tap_bits, reach = unfold_signs(reader.numbers(3)).tolist()
    finest = MAX_GRID_BITS if depth == "float" else int(depth) - 1
    check(-MAX_GRID_BITS <= grid_bits <= finest and 0 <= tap_bits <= MAX_TAP_BITS and 0 <= reach <= MAX_REACH, "link")
    taps = unfold_signs(reader.numbers(2 * reach + 1))
    check(np.abs(taps).max() <= MAX_INTEGER, "link")
    return Link(data[1], grid_bits, tap_bits, taps), data[end:]
