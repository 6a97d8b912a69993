"""The encoder's loop over a channel's samples. It leaves the trace that `format.kernels.replay` will."""

from collections.abc import Callable
from typing import Any

from rnnadpcm.encoder.kernels import beam as paths
from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS
from rnnadpcm.format.kernels.memory import BATCH, DELAY, FIXED_RATE, RING
from rnnadpcm.format.kernels.quantizer import cells_at, step_seen
from rnnadpcm.format.kernels.trace import record, score_batch
from rnnadpcm.runtime.lanes import Array, Record, inline, kernel


def search_with(predictor: Any) -> Callable[..., None]:
    @kernel
    def search(
        shareds: Array,
        states: Array,
        snapshots: Array,
        finals: Array,
        quantizers: Array,
        levels: Array,
        steps: Array,
        trace: Array,
        beams: Array,
        samples: Array,
        shaping: Array,
        weights: Array,
        indices: Array,
        kept_snapshots: Array,
    ) -> None:
        """Delayed-decision search over `len(states)` paths, for the least weighted error plus weighted bits.

        `shaping` and `weights` are per segment. Training passes `kept_snapshots` to get the snapshot of every sample.
        """
        shared, final, quantizer, beam = shareds[0], finals[0], quantizers[0], beams[0]
        count, width, live, segment, segment_end = len(samples), len(states), 1, -1, 0
        for t in range(-(-count // BATCH) * BATCH + DELAY + 1):
            if t % BATCH == 0:
                live, ancestor = paths.agree(beam, live)
                start = t - DELAY - BATCH
                if start >= 0:
                    step = steps[start // quantizer.segment_size]
                    _trace_back(beam, final, ancestor, width, start, quantizer, levels, step, trace, indices)
                    score_batch(final, snapshots, trace, start, step)
                    predictor.adapt(shared, snapshots, final)
                    for i in range(min(BATCH, len(kept_snapshots) - start)):
                        kept_snapshots[start + i] = snapshots[final.slots[i]]
            if t >= count:
                continue
            if t == segment_end:
                segment, segment_end = segment + 1, segment_end + quantizer.segment_size
            slot, step, sample = t % RING, steps[segment], samples[t]
            exact = step <= quantizer.exact_up_to and quantizer.kind != FIXED_RATE

            for i in range(live):
                state, snapshot = states[beam.live[i]], snapshots[slot * width + beam.live[i]]
                predictor.prepare(state, shared, snapshot, t, step_seen(quantizer, step, state.scale))
            for i in range(live):
                predictor.predict(states[beam.live[i]], shared, snapshots[slot * width + beam.live[i]])
            for i in range(live):
                path = beam.live[i]
                state = states[path]
                beam.predictions[slot, path, 0], beam.predictions[slot, path, 1] = state.mean, state.scale
                cells = cells_at(quantizer, levels, state.mean, state.scale, step)
                if exact:
                    paths.insist(beam, path, cells, sample)
                else:
                    paths.offer(beam, path, cells, state, sample, shaping, segment * SHAPING_TAPS, weights[segment])
            live = paths.choose(beam, states, t, sample, quantizer, exact)
            for i in range(live):
                state, value = states[beam.live[i]], beam.values[beam.chosen[beam.live[i]]]
                predictor.learn(state, shared, t, value, step_seen(quantizer, step, state.scale))

    return search


@inline
def _trace_back(
    beam: Record,
    final: Record,
    path: int,
    width: int,
    start: int,
    quantizer: Record,
    levels: Array,
    step: Any,
    trace: Array,
    indices: Array,
) -> None:
    """Enter the batch from `start` on in the trace, following `path` back from the batch's end."""
    for t in range(min(start + BATCH, len(indices)) - 1, start - 1, -1):
        slot = t % RING
        indices[t], path = beam.taken[slot, path], beam.parents[slot, path]
        mean, scale = beam.predictions[slot, path, 0], beam.predictions[slot, path, 1]
        record(trace, t, cells_at(quantizer, levels, mean, scale, step), mean, scale, indices[t])
        final.slots[t - start] = slot * width + path
