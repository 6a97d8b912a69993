"""The decoder's loop over a channel's samples, specialised for a predictor when it is compiled."""

from collections.abc import Callable
from typing import Any

from rnnadpcm.format.kernels.memory import BATCH, DELAY, RING, TRACE_ROWS, VALUE
from rnnadpcm.format.kernels.quantizer import cells_at, step_seen
from rnnadpcm.format.kernels.symbols import look_ahead, take_index
from rnnadpcm.format.kernels.trace import batch_is_due, find_step, longest, record, score_batch
from rnnadpcm.runtime.lanes import Array, kernel


def replay_with(predictor: Any) -> Callable[..., None]:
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
        strands: Array,
        coders: Array,
        data: Array,
    ) -> None:
        """The strands take each step in turn, so that the CPU works on one while it waits for the other."""
        quantizer, row_bytes = quantizers[0], len(data) // len(coders)
        for taken in range(longest(strands)):
            for i in range(len(strands)):
                strand = strands[i]
                n, t = strand.number, strand.start + taken
                if batch_is_due(strand, t):
                    first, final = t - DELAY - BATCH, finals[n]
                    for j in range(BATCH):
                        final.slots[j] = n * RING + (first + j) % RING
                    score_batch(final, snapshots, trace, strand.origin, first, steps[first // quantizer.segment_size])
                    predictor.adapt(shareds[n], snapshots, final)
                if t < strand.stop:
                    find_step(strand, quantizer, steps, t)
                    look_ahead(coders[n])
                    step = step_seen(quantizer, strand.step, states[n].scale)
                    predictor.prepare(states[n], shareds[n], snapshots[n * RING + t % RING], t - strand.origin, step)
            for i in range(len(strands)):
                n, t = strands[i].number, strands[i].start + taken
                if t < strands[i].stop:
                    predictor.predict(states[n], shareds[n], snapshots[n * RING + t % RING])
            for i in range(len(strands)):
                n, t = strands[i].number, strands[i].start + taken
                if t < strands[i].stop:
                    mean, scale = states[n].mean, states[n].scale
                    cells = cells_at(quantizer, levels, mean, scale, strands[i].step)
                    index = take_index(
                        coders[n], data[n * row_bytes : (n + 1) * row_bytes], quantizer, cells, mean, scale
                    )
                    record(trace, t, cells, mean, scale, index)
            for i in range(len(strands)):
                strand = strands[i]
                n, t = strand.number, strand.start + taken
                if t < strand.stop:
                    value, step = (
                        trace[len(trace) // TRACE_ROWS * VALUE + t],
                        step_seen(quantizer, strand.step, states[n].scale),
                    )
                    predictor.learn(states[n], shareds[n], t - strand.origin, value, step)

    return replay
