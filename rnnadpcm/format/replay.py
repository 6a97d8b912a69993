"""The kernels as Python functions: this file allocates and shapes the arrays that they trust."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.kernels.memory import BATCH, CODER, FINAL_BATCH, QUANTIZER, RING, SCALE, TRACE_ROWS
from rnnadpcm.format.model import Model
from rnnadpcm.format.predictors.architecture import Predictor
from rnnadpcm.runtime.arrays import F4, I4, U1, Floats, Integers, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

NO_LEVELS: Floats = np.zeros(0, F4)

_CODE_NUMBERS = Kernel("rnnadpcm.format.kernels.rangecoder", "code_numbers", (CODER, U1, I4, I4, U1))


class Quantizer(NamedTuple):
    """What both ends must know to turn a channel's indices into values."""

    kind: int
    segment_size: int
    steps: Floats
    """One for each segment."""
    unit: float = 1
    exact_up_to: float = 0
    levels: Floats = NO_LEVELS

    def sample_steps(self, count: int) -> Floats:
        return self.steps.repeat(self.segment_size)[:count]

    def arrays(self, rate_weight: float = 0, cutoff: float = 0) -> tuple[NDArray[Any], Floats, Floats]:
        fields = self.kind, self.segment_size, self.unit, self.exact_up_to, rate_weight, cutoff
        return np.array([fields], QUANTIZER), self.levels, self.steps


@functools.cache
def _replay(predictor: Predictor) -> Kernel:
    both = predictor.shared, predictor.state, predictor.snapshot, FINAL_BATCH, QUANTIZER, F4, F4, F4
    return Kernel(
        "rnnadpcm.format.kernels.replay", "replay_with", (*both, CODER, U1, I4), f"{predictor.package}.kernel"
    )


def fresh_memory(model: Model, width: int) -> list[NDArray[Any]]:
    predictor = model.architecture.predictor
    shared, states = aligned_zeros(1, predictor.shared), aligned_zeros(width, predictor.state)
    shared.view(U1)[:], states[:1].view(U1)[:] = model.starting_memory
    return [shared, states, aligned_zeros(RING * width, predictor.snapshot), aligned_zeros(1, FINAL_BATCH)]


def fresh_trace(count: int) -> Floats:
    trace = np.zeros((TRACE_ROWS, -(-count // BATCH) * BATCH), F4)
    trace[SCALE, count:] = 1
    return trace


def code_numbers(coder: NDArray[Any], data: NDArray[np.uint8], numbers: Integers, reading: bool) -> Integers:
    if len(numbers):
        _CODE_NUMBERS(coder, data, numbers, np.zeros(1024, I4), np.array([reading], U1))
    return numbers


class RangeReader:
    def __init__(self, data: bytes) -> None:
        data += bytes(16)
        self._coder = np.array([(int.from_bytes(data[:8]) >> 1, 1 << 63, 0, 0)], CODER)
        self._data = np.frombuffer(data, U1)

    def numbers(self, count: int) -> NDArray[np.int64]:
        return code_numbers(self._coder, self._data, np.zeros(count, I4), reading=True).astype(np.int64)

    def replay(self, model: Model, quantizer: Quantizer, count: int) -> Floats:
        """Read the indices of `count` samples, and return their trace."""
        assert len(quantizer.steps) == -(-count // quantizer.segment_size) and quantizer.segment_size % BATCH == 0
        trace = fresh_trace(count)
        both = *fresh_memory(model, 1), *quantizer.arrays(), trace
        _replay(model.architecture.predictor)(*both, self._coder, self._data, np.array([count], I4))
        return trace
