"""A channel's coding state, which can stop after any sample and go on later. This file shapes what the loops trust."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.grids import Quantizer
from rnnadpcm.format.kernels.memory import BATCH, CODER, DELAY, FINAL_BATCH, QUANTIZER, RING, SCALE, SPAN, TRACE_ROWS
from rnnadpcm.format.model import ARCHITECTURES, Model
from rnnadpcm.format.predictors.architecture import Predictor
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.runtime.arrays import F4, U1, Floats, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

TRACE_LAG = DELAY + BATCH + FINAL_BATCH["pending"].shape[0]
"""Until a channel ends, the smoother's terms are unfinished for at most this many of the latest samples."""


def loop_kernel(module: str, name: str, predictor: Predictor, *own: np.dtype[Any]) -> Kernel:
    """A loop that takes a `ChannelState`'s memory, and then its `own` arrays."""
    memory = predictor.shared, predictor.state, predictor.snapshot, FINAL_BATCH, QUANTIZER, F4, F4, F4, SPAN
    return Kernel(module, name, memory + own, f"{predictor.package}.kernel")


@functools.cache
def replay_kernel(predictor: Predictor) -> Kernel:
    return loop_kernel("rnnadpcm.format.kernels.replay", "replay_with", predictor, CODER, U1)


KERNELS = [replay_kernel(architecture.predictor) for architecture in ARCHITECTURES.values()]


class ChannelState:
    """What both ends hold of a channel of `count` samples. A step need not be set until its segment is reached."""

    def __init__(self, model: Model, quantizer: Quantizer, count: int, paths: int = 1) -> None:
        assert len(quantizer.steps) == -(-count // quantizer.segment_size)
        self.quantizer, self.count, self.position = quantizer, count, 0
        self.trace: Floats = np.zeros((TRACE_ROWS, -(-count // BATCH) * BATCH), F4)
        self.trace[SCALE, count:] = 1

        self.predictor = predictor = model.architecture.predictor
        self.shared, self.states = aligned_zeros(1, predictor.shared), aligned_zeros(paths, predictor.state)
        self.shared.view(U1)[:], self.states[:1].view(U1)[:] = model.starting_memory
        fields = quantizer.kind, quantizer.segment_size, quantizer.unit, quantizer.exact_up_to
        self._span = np.zeros(1, SPAN)
        self._symbols = np.array([fields], QUANTIZER), quantizer.levels, quantizer.steps, self.trace, self._span
        self._memory: tuple[NDArray[Any], ...] = (
            *(self.shared, self.states, aligned_zeros(RING * paths, predictor.snapshot), aligned_zeros(1, FINAL_BATCH)),
            *self._symbols,
        )

    @property
    def memory(self) -> tuple[NDArray[Any], ...]:
        """With `position`, all that must be put back to code the latest samples again."""
        return self._memory[:4]

    def _move_to(self, stop: int | None) -> None:
        """Set the span for the next run of a loop."""
        stop = self.count if stop is None else stop
        assert self.position <= stop <= self.count
        ending = self.position < stop == self.count
        self._span[0] = self.position, stop, self.trace.shape[1] + DELAY + 1 if ending else stop
        self.position = stop


class Replay(ChannelState):
    """The decoder's side."""

    def advance(self, reader: RangeReader, stop: int | None = None) -> Floats:
        """Read the indices as far as `stop`, or all that are left. Returns the whole trace."""
        self._move_to(stop)
        replay_kernel(self.predictor)(*self._memory, reader.coder, reader.data)
        return self.trace
