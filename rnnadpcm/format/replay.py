"""A channel's coding state, which can stop after any sample and go on later. This file shapes what the loops trust."""

import functools
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.grids import Quantizer
from rnnadpcm.format.kernels.memory import (
    BATCH,
    CODER,
    DELAY,
    FINAL_BATCH,
    FIXED_RATE,
    QUANTIZER,
    RING,
    SCALE,
    STRAND,
    TRACE_ROWS,
    TURN,
)
from rnnadpcm.format.model import ARCHITECTURES, Model
from rnnadpcm.format.predictors.architecture import Predictor
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.runtime.arrays import F4, I4, U1, Floats, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

SAMPLES_A_STRAND = 1 << 14
"""Each strand after the first needs so many in the channel, or its start would cost too large a share of the bytes."""
TRACE_LAG = DELAY + BATCH + FINAL_BATCH["pending"].shape[0]
"""Until a channel ends, the smoother's terms are unfinished for at most this many of the latest samples."""


def loop_kernel(module: str, name: str, predictor: Predictor, *own: np.dtype[Any]) -> Kernel:
    """A loop that takes a `ChannelState`'s memory, and then its `own` arrays."""
    memory = predictor.shared, predictor.state, predictor.snapshot, FINAL_BATCH, QUANTIZER, F4, F4, F4, TURN, STRAND
    return Kernel(module, name, memory + own, f"{predictor.package}.kernel")


@functools.cache
def replay_kernel(predictor: Predictor) -> Kernel:
    return loop_kernel(
        "rnnadpcm.format.kernels.replay", "replay_with", predictor, CODER, U1, F4, I4, predictor.snapshot
    )


KERNELS = [replay_kernel(architecture.predictor) for architecture in ARCHITECTURES.values()]


def strands_for(model: Model, quantizer: Quantizer, count: int) -> int:
    """How many strands a block's channel has. A fixed rate would need a run-in for each."""
    return 1 if quantizer.kind == FIXED_RATE else min(1 + count // SAMPLES_A_STRAND, model.architecture.strands)


def strand_edges(count: int, strands: int) -> list[int]:
    length = count // (strands * RING) * RING
    return [*(number * length for number in range(strands)), count]


class ChannelState:
    """What both ends hold of a channel of `count` samples. A step need not be set until its segment is reached."""

    def __init__(self, model: Model, quantizer: Quantizer, count: int, strands: int = 1, paths: int = 1) -> None:
        assert len(quantizer.steps) == -(-count // quantizer.segment_size)
        self.quantizer, self.count, self.position = quantizer, count, 0
        self.trace: Floats = np.zeros((TRACE_ROWS, -(-count // BATCH) * BATCH), F4)
        self.trace[SCALE, count:] = 1
        self._edges = strand_edges(count, strands)
        self._strands = np.zeros(strands, STRAND)

        self.predictor = predictor = model.architecture.predictor
        self.shared, self.states = (
            aligned_zeros(strands, predictor.shared),
            aligned_zeros(strands * paths, predictor.state),
        )
        self.shared.view(U1).reshape(strands, -1)[:] = model.starting_memory[0]
        self.states.view(U1).reshape(strands, paths, -1)[:, 0] = model.starting_memory[1]
        snapshots = aligned_zeros(strands * RING * paths, predictor.snapshot)
        fields = quantizer.kind, quantizer.segment_size, quantizer.unit, quantizer.exact_up_to, quantizer.checks
        self._symbols = np.array([fields], QUANTIZER), quantizer.levels, quantizer.steps, self.trace
        self._memory: tuple[NDArray[Any], ...]
        self._memory = (
            self.shared,
            self.states,
            snapshots,
            aligned_zeros(strands, FINAL_BATCH),
            *self._symbols,
            np.empty(strands * paths, TURN),
        )

    @property
    def memory(self) -> tuple[NDArray[Any], ...]:
        """With `position`, all that must be put back to code the latest samples again."""
        return self._memory[:4]

    def _move_to(self, stop: int | None) -> None:
        """Set each strand's part of the next run of a loop."""
        stop = self.count if stop is None else stop
        assert self.position <= stop <= self.count
        for number, (origin, limit) in enumerate(pairwise(self._edges)):
            first, last = min(max(self.position, origin), limit), min(max(stop, origin), limit)
            end = -(-limit // BATCH) * BATCH + DELAY + 1 if first < last == limit else last
            self._strands[number] = number, origin, first, last, end, self._strands["register"][number], 0, 0, 0
        self.position = stop


class Replay(ChannelState):
    """The decoder's side."""

    _coders: tuple[NDArray[Any], NDArray[np.uint8]] | None = None

    def advance(self, reader: RangeReader, stop: int | None = None) -> Floats:
        """Read the indices as far as `stop`, or all that are left, and return the whole trace."""
        self._move_to(stop)
        if len(self._strands) > 1 and not self._coders:
            pieces = reader.attached(len(self._strands))
            readers = [RangeReader(piece.ljust(max(map(len, pieces)), b"\0")) for piece in pieces]
            self._coders = np.concatenate([r.coder for r in readers]), np.concatenate([r.data for r in readers])
        coders = self._coders or (reader.coder, reader.data)
        unused = (np.empty(0, dtype) for dtype in (F4, I4, self.predictor.snapshot))
        replay_kernel(self.predictor)(*self._memory, self._strands, *coders, *unused)
        return self.trace
