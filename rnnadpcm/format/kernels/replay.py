"""The two loops over a channel's samples, specialised for a predictor when they are compiled.

`search` chooses the indices for the encoder and `replay` reads them for the decoder. Both leave the same trace.
"""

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
        coders: Array,
        data: Array,
        counts: Array,
    ) -> None:
        shared, state, final, quantizer, coder = shareds[0], states[0], finals[0], quantizers[0], coders[0]
        count = counts[0]
        for first in range(0, count + DELAY + BATCH, BATCH):
            start = first - DELAY - BATCH
            if start >= 0:
                for i in range(BATCH):
                    final.slots[i] = (start + i) % RING
                score_batch(final, snapshots, trace, start, steps[start // quantizer.segment_size])
                predictor.adapt(shared, snapshots, final)
            if first >= count:
                continue
            step = steps[first // quantizer.segment_size]
            for t in range(first, min(first + BATCH, count)):
                snapshot = snapshots[t % RING]
                look_ahead(coder)
                predictor.prepare(state, shared, snapshot, t, step_seen(quantizer, step, state.scale))
                predictor.predict(state, shared, snapshot)
                cells = cells_at(quantizer, levels, state.mean, state.scale, step)
                index = take_index(coder, data, quantizer, cells, state.mean, state.scale)
                value = record(trace, t, cells, state.mean, state.scale, index)
                predictor.learn(state, shared, t, value, step_seen(quantizer, step, state.scale))

    return replay
