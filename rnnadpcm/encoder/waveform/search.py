"""Choosing a channel's indices."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.encoder.kernels.memory import BEAM, DEAD, SHAPING_TAPS
from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.format.grids import Quantizer
from rnnadpcm.format.kernels.memory import CODER, QUANTIZER, STRAND
from rnnadpcm.format.model import ARCHITECTURES, Model
from rnnadpcm.format.predictors.architecture import Predictor
from rnnadpcm.format.replay import ChannelState, loop_kernel, replay_kernel
from rnnadpcm.runtime.arrays import F4, I4, U1, Floats, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

_PUT_INDICES = Kernel("rnnadpcm.format.kernels.symbols", "put_indices", (CODER, U1, QUANTIZER, F4, F4, F4, STRAND, I4))
_MOST_BYTES_AN_INDEX = 6


@functools.cache
def search_kernel(predictor: Predictor) -> Kernel:
    own = BEAM, F4, F4, F4, I4, predictor.snapshot
    return loop_kernel("rnnadpcm.encoder.kernels.search", "search_with", predictor, *own)


KERNELS = [search_kernel(architecture.predictor) for architecture in ARCHITECTURES.values()]


class Beam(NamedTuple):
    """How hard the search tries."""

    width: int
    rate_weight: float
    """The price of a bit, in squared steps of error."""
    cutoff: float
    """Paths that cost this much more than the best are dropped."""


BEAMS = {1: Beam(1, 0.03, 1), 2: Beam(2, 0.06, 1), 3: Beam(4, 0.078, 1), 4: Beam(10, 0.08, 1), 5: Beam(32, 0.08, 1)}
"""The beam at each effort."""


class Path(ChannelState):
    """The encoder's side: the indices of the values nearest to the samples, which may be filled in as they come."""

    def __init__(
        self,
        model: Model,
        quantizer: Quantizer,
        samples: Floats,
        keep_snapshots: bool = False,
        strands: int = 1,
        paths: int = 1,
    ) -> None:
        super().__init__(model, quantizer, len(samples), strands, paths)
        self._samples, self.indices = samples, np.zeros(self.count, I4)
        self.snapshots = np.zeros(self.count * keep_snapshots, self.predictor.snapshot)

    def advance(self, stop: int | None = None) -> Self:
        """Choose the indices as far as `stop`, or all that are left. They are then final."""
        self._move_to(stop)
        self._choose()
        return self

    def _choose(self) -> None:
        own = np.empty(0, CODER), np.empty(0, U1), self._samples, self.indices, self.snapshots
        replay_kernel(self.predictor)(*self._memory, self._strands, *own)

    def write(self, writer: RangeWriter) -> None:
        """Write the indices that the last `advance` chose."""
        if len(self._strands) == 1:
            self._write(0, writer)
        else:
            writer.attach([self._write(number, RangeWriter()).finish() for number in range(len(self._strands))])

    def _write(self, number: int, writer: RangeWriter) -> RangeWriter:
        strand = self._strands[number : number + 1]
        data = writer.reserve(_MOST_BYTES_AN_INDEX * int(strand["stop"][0] - strand["start"][0]))
        _PUT_INDICES(writer.coder, data, *self._symbols, strand, self.indices)
        return writer


class Search(Path):
    """The path that a beam finds best.

    Each segment has SHAPING_TAPS taps that filter the error, and a weight on its square. Like the steps, these may be
    filled in as they become known.
    """

    def __init__(
        self,
        model: Model,
        quantizer: Quantizer,
        samples: Floats,
        beam: Beam,
        shaping: Floats,
        weights: Floats,
        keep_snapshots: bool = False,
        strands: int = 1,
    ) -> None:
        super().__init__(model, quantizer, samples, keep_snapshots, strands, beam.width)
        assert shaping.shape == (len(quantizer.steps), SHAPING_TAPS) and len(weights) == len(shaping)
        paths = aligned_zeros(strands, BEAM)
        paths["number"], paths["width"], paths["count"] = range(strands), beam.width, 1
        paths["bids"], paths["rate_weight"], paths["cutoff"] = DEAD, beam.rate_weight, beam.cutoff
        self._own = paths, samples, shaping, weights, self.indices, self.snapshots
        # Several paths keep the CPU busy by themselves, and those of two strands would not fit its first cache.
        self._groups = [self._strands] if beam.width <= 2 else np.split(self._strands, strands)

    @property
    def memory(self) -> tuple[NDArray[Any], ...]:
        return *super().memory, self._own[0]

    def _choose(self) -> None:
        for strands in self._groups:
            search_kernel(self.predictor)(*self._memory, strands, *self._own)
