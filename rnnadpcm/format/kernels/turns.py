"""Running a predictor's stages for several paths or strands.

One sample's work is a long chain of operations that wait for each other, and a CPU looks only a short way ahead. So
every path takes a short stage in turn before any takes the next, and the CPU works on one while it waits for another.
"""

from collections.abc import Callable, Sequence

from rnnadpcm.runtime.lanes import Array, Record, inline

Stage = Callable[[Record, Record, Record, Record], None]
"""It takes a path's state, its strand's shared record, its snapshot of this sample, and its `memory.TURN`."""


def in_turns(stages: Sequence[Stage]) -> Callable[[Array, int, Array, Array, Array], None]:
    """A function that runs these stages for the first `count` turns."""
    stage, later = stages[0], in_turns(stages[1:]) if stages[1:] else _nothing

    @inline
    def run(turns: Array, count: int, states: Array, shareds: Array, snapshots: Array) -> None:
        for i in range(count):
            turn = turns[i]
            stage(states[turn.path], shareds[turn.strand], snapshots[turn.slot], turn)
        later(turns, count, states, shareds, snapshots)

    return run


@inline
def _nothing(turns: Array, count: int, states: Array, shareds: Array, snapshots: Array) -> None:
    pass
