"""Choosing a channel's indices, and range-coding them."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnnadpcm.encoder.kernels.memory import BEAM, DEAD, SHAPING_TAPS
from rnnadpcm.format.kernels.memory import CODER, FINAL_BATCH, QUANTIZER
from rnnadpcm.format.model import Model
from rnnadpcm.format.predictors.architecture import Predictor
from rnnadpcm.format.replay import Quantizer, code_numbers, fresh_memory, fresh_trace
from rnnadpcm.runtime.arrays import F4, I4, U1, Floats, Integers, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

_PUT_INDICES = Kernel("rnnadpcm.format.kernels.symbols", "put_indices", (CODER, U1, QUANTIZER, F4, F4, F4, I4))


class Beam(NamedTuple):
    """How hard the search tries."""

    width: int
    rate_weight: float
    """The price of a bit, in squared steps of error."""
    cutoff: float
    """Paths that cost this much more than the best are dropped."""


class Path(NamedTuple):
    """The search's result."""

    indices: Integers
    trace: Floats
    snapshots: NDArray[Any]


@functools.cache
def _search(predictor: Predictor) -> Kernel:
    both = predictor.shared, predictor.state, predictor.snapshot, FINAL_BATCH, QUANTIZER, F4, F4, F4
    own = BEAM, F4, F4, F4, I4, predictor.snapshot
    return Kernel("rnnadpcm.encoder.kernels.search", "search_with", both + own, f"{predictor.package}.kernel")


def search(
    model: Model,
    quantizer: Quantizer,
    samples: Floats,
    beam: Beam,
    shaping: Floats,
    weights: Floats,
    keep_snapshots: bool,
) -> Path:
    """Choose indices. Each segment has SHAPING_TAPS taps that filter the error, and a weight on its square."""
    predictor, count, segments = model.architecture.predictor, len(samples), len(quantizer.steps)
    assert shaping.shape == (segments, SHAPING_TAPS) and segments == len(weights) == -(-count // quantizer.segment_size)
    memory = aligned_zeros(1, BEAM)
    memory["bids"] = DEAD
    path = Path(np.zeros(count, I4), fresh_trace(count), np.zeros(count * keep_snapshots, predictor.snapshot))
    both = *fresh_memory(model, beam.width), *quantizer.arrays(beam.rate_weight, beam.cutoff), path.trace
    _search(predictor)(*both, memory, samples, shaping, weights, path.indices, path.snapshots)
    return path


class RangeWriter:
    def __init__(self) -> None:
        self._coder, self._data = np.array([(0, 1 << 63, 0, 0)], CODER), np.zeros(0, U1)

    def _reserve(self, size: int) -> NDArray[np.uint8]:
        used = int(self._coder["position"][0])
        self._data, written = np.empty(used + size + 8, U1), self._data[:used]
        self._data[:used] = written
        return self._data

    def numbers(self, numbers: ArrayLike) -> None:
        """Write a list of numbers from 1 up. The code adapts to each list."""
        array = np.array(numbers, I4)
        code_numbers(self._coder, self._reserve(80 * len(array)), array, reading=False)

    def indices(self, quantizer: Quantizer, path: Path) -> None:
        data = self._reserve(6 * len(path.indices))
        _PUT_INDICES(self._coder, data, *quantizer.arrays(), path.trace, path.indices)

    def finish(self) -> bytes:
        """End on the roundest number in the interval; the reader supplies the zeros."""
        low, _, used, _ = self._coder[0].item()
        number: int = (int.from_bytes(self._data[:used].tobytes()) << 8) - (-low >> 55)
        return number.to_bytes(used + 1).rstrip(b"\0")
