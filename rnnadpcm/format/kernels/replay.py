"""The loop over a channel's samples on one path, specialised for a predictor when it is compiled."""

from collections.abc import Callable
from typing import Any

from numpy import uint64 as u64

from rnnadpcm.format.kernels.memory import BATCH, DELAY, RING
from rnnadpcm.format.kernels.quantizer import cells_at, nearest, next_register, step_seen
from rnnadpcm.format.kernels.symbols import look_ahead, take_index
from rnnadpcm.format.kernels.trace import batch_is_due, find_step, keep_batch, longest, record, score_batch
from rnnadpcm.format.kernels.turns import in_turns
from rnnadpcm.runtime.lanes import Array, kernel


def replay_with(predictor: Any) -> Callable[..., None]:
    predict, learn = in_turns(predictor.PREDICT), in_turns(predictor.LEARN)

    @kernel
    def replay(
        shareds: Array,
        states: Array,
        snapshots: Array,
        finals: Array,
        quantizers: Array,
        levels: Array,
        steps: Array,
        trace: Array,
        turns: Array,
        strands: Array,
        coders: Array,
        data: Array,
        given: Array,
        indices: Array,
        kept_snapshots: Array,
    ) -> None:
        """The decoder reads the indices from `data`. An encoder has `given` values, and is told their `indices`."""
        quantizer, row_bytes = quantizers[0], len(data) // len(strands)
        for taken in range(longest(strands)):
            count = 0
            for n in range(len(strands)):
                strand = strands[n]
                t = strand.start + taken
                if batch_is_due(strand, t):
                    first, final = t - DELAY - BATCH, finals[n]
                    for j in range(BATCH):
                        final.slots[j] = n * RING + (first + j) % RING
                    score_batch(final, snapshots, trace, strand.origin, first, steps[first // quantizer.segment_size])
                    predictor.adapt(shareds[n], snapshots, final)
                    keep_batch(kept_snapshots, final, snapshots, first)
                if t < strand.stop:
                    find_step(strand, quantizer, steps, t)
                    if len(coders):
                        look_ahead(coders[n])
                    turn, count = turns[count], count + 1
                    turn.path, turn.strand, turn.slot, turn.t = n, n, n * RING + t % RING, t - strand.origin
                    turn.step = step_seen(quantizer, strand.step, states[n].scale)
            predict(turns, count, states, shareds, snapshots)
            for i in range(count):
                turn = turns[i]
                strand, mean, scale = strands[turn.strand], states[turn.path].mean, states[turn.path].scale
                t, cells = strand.start + taken, cells_at(quantizer, levels, mean, scale, strand.step, strand.register)
                if len(coders):
                    own = data[turn.strand * u64(row_bytes) :][:row_bytes]
                    index = take_index(coders[turn.strand], own, quantizer, cells, mean, scale)
                else:
                    index = indices[t] = nearest(cells, given[t])
                strand.register = next_register(quantizer, strand.register, index)
                turn.value = record(trace, t, cells, mean, scale, index)
                turn.step = step_seen(quantizer, strand.step, scale)
            learn(turns, count, states, shareds, snapshots)

    return replay
