"""What both ends know of one channel of a block of packets, which they go through a segment at a time."""

import enum
from typing import NamedTuple

import numpy as np

from rnnadpcm.format.grids import GRIDS, RUNGS, Grid, Kind, LossyGrid, Quantizer, Read, check, unfold_signs
from rnnadpcm.format.kernels.memory import SAMPLE_LIMIT
from rnnadpcm.format.scaling import FINEST_UNIT, NATIVE_SHIFT, SHIFTS, Scaling
from rnnadpcm.runtime.arrays import F4, Floats


class Action(enum.IntEnum):
    """How a segment of a channel is coded."""

    GO_ON = 1
    SILENCE = 2
    COPY = 3
    """Of the channel before."""
    START = 4
    """With a new predictor, on a new scale and grid."""


MAX_SEGMENTS = 1 << 15
"""In a block."""
ORDINARY_PACKET = 1
"""Opens every packet but a short block's last, which has 2 plus its frames instead."""
RUNG_TALLIES, CHANNEL_TALLIES = 0, len(Action) + 1
"""A channel has a row of tallies for its rungs, and then one for the action that follows each action."""
NO_SILENCES = np.zeros(0, np.int64)


class Setup(NamedTuple):
    """What holds from a channel's `START` to its next. A lossy grid lists every rung, for the segments to choose."""

    shift: int
    grid: Grid

    @staticmethod
    def read(read: Read) -> "Setup":
        shift, kind = read(2)
        shift = int(unfold_signs(shift)) + NATIVE_SHIFT
        check(shift in SHIFTS and kind in GRIDS, "scaling or kind")
        if kind == Kind.LOSSY:
            unit = int(read(1)[0]) - 1 + FINEST_UNIT
            check(unit <= NATIVE_SHIFT, "unit")
            return Setup(shift, every_rung(unit))
        return Setup(shift, GRIDS[Kind(kind)].read(read, SAMPLE_LIMIT))

    @property
    def scaling(self) -> Scaling:
        return Scaling(self.shift, 0, NO_SILENCES)

    def quantizer(self, count: int, segment_size: int) -> tuple[Quantizer, Floats]:
        """A quantiser for `count` samples, whose steps are yet to be set, and the steps that there are to choose."""
        quantizer = self.grid.quantizer()
        steps = np.full(-(-count // segment_size), quantizer.steps[0], F4)
        return quantizer._replace(segment_size=segment_size, steps=steps), quantizer.steps


def every_rung(unit: int) -> LossyGrid:
    return LossyGrid(unit, 1, 0, np.array(RUNGS))
