"""The encoder's loop over a channel's samples. It leaves the trace that `format.kernels.replay` will."""

from collections.abc import Callable
from typing import Any

from rnnadpcm.encoder.kernels import beam as paths
from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS
from rnnadpcm.format.kernels.memory import BATCH, DELAY, FIXED_RATE, RING
from rnnadpcm.format.kernels.quantizer import cells_at, step_seen
from rnnadpcm.format.kernels.trace import record, score_batch
from rnnadpcm.runtime.lanes import Array, Record, kernel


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
        spans: Array,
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
        span, width, live, segment, segment_end = spans[0], len(states), 1, 0, 0
        for t in range(span.start, span.end):
            if t % BATCH == 0:
                live, ancestor = paths.agree(beam, live)
                first = t - DELAY - BATCH
                if first >= 0:
                    last = min(first + BATCH, span.stop)
                    _trace_back(beam, final, ancestor, width, first, last, quantizer, levels, steps, trace, indices)
                    score_batch(final, snapshots, trace, first, steps[first // quantizer.segment_size])
                    predictor.adapt(shared, snapshots, final)
                    for i in range(min(BATCH, len(kept_snapshots) - first)):
                        kept_snapshots[first + i] = snapshots[final.slots[i]]
            if t >= span.stop:
                continue
            if t >= segment_end:
                segment = t // quantizer.segment_size
                segment_end = (segment + 1) * quantizer.segment_size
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
            live = paths.choose(beam, states, t, sample, exact)
            for i in range(live):
                state, value = states[beam.live[i]], beam.values[beam.chosen[beam.live[i]]]
                predictor.learn(state, shared, t, value, step_seen(quantizer, step, state.scale))

        # Only the leader goes on, so that its indices are final and can be sent.
        leader, first = paths.leader(beam, live), max(span.start, span.stop - DELAY - BATCH)
        beam.live[0] = leader
        _trace_back(beam, final, leader, width, first, span.stop, quantizer, levels, steps, trace, indices)

    return search


@kernel
def _trace_back(
    beam: Record,
    final: Record,
    path: int,
    width: int,
    start: int,
    stop: int,
    quantizer: Record,
    levels: Array,
    steps: Array,
    trace: Array,
    indices: Array,
) -> None:
    """Enter these samples in the trace, following `path` back from the last."""
    segment = (stop - 1) // quantizer.segment_size
    for t in range(stop - 1, start - 1, -1):
        segment -= t < segment * quantizer.segment_size
        slot = t % RING
        indices[t], path = beam.taken[slot, path], beam.parents[slot, path]
        mean, scale = beam.predictions[slot, path, 0], beam.predictions[slot, path, 1]
        record(trace, t, cells_at(quantizer, levels, mean, scale, steps[segment]), mean, scale, indices[t])
        final.slots[t % BATCH] = slot * width + path
