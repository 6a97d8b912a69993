"""The decoder's loop over a channel's samples, specialised for a predictor when it is compiled."""

from collections.abc import Callable
from typing import Any

from rnnadpcm.format.kernels.memory import BATCH, DELAY, RING
from rnnadpcm.format.kernels.quantizer import cells_at, step_seen
from rnnadpcm.format.kernels.symbols import look_ahead, take_index
from rnnadpcm.format.kernels.trace import record, score_batch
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
        spans: Array,
        coders: Array,
        data: Array,
    ) -> None:
        shared, state, final, quantizer = shareds[0], states[0], finals[0], quantizers[0]
        span, coder, step, segment_end = spans[0], coders[0], steps[0], 0
        for t in range(span.start, span.end):
            first = t - DELAY - BATCH
            if t % BATCH == 0 and first >= 0:
                for i in range(BATCH):
                    final.slots[i] = (first + i) % RING
                score_batch(final, snapshots, trace, first, steps[first // quantizer.segment_size])
                predictor.adapt(shared, snapshots, final)
            if t >= span.stop:
                continue
            if t >= segment_end:
                segment = t // quantizer.segment_size
                step, segment_end = steps[segment], (segment + 1) * quantizer.segment_size

            snapshot = snapshots[t % RING]
            look_ahead(coder)
            predictor.prepare(state, shared, snapshot, t, step_seen(quantizer, step, state.scale))
            predictor.predict(state, shared, snapshot)
            cells = cells_at(quantizer, levels, state.mean, state.scale, step)
            index = take_index(coder, data, quantizer, cells, state.mean, state.scale)
            value = record(trace, t, cells, state.mean, state.scale, index)
            predictor.learn(state, shared, t, value, step_seen(quantizer, step, state.scale))

    return replay
