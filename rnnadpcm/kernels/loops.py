"""The two loops over a channel's samples, specialised for a predictor when they are compiled.

`search` chooses the indices for the encoder and `replay` reads them for the decoder. Both leave the same trace.
"""

from collections.abc import Callable
from typing import Any

from rnnadpcm.kernels import beam as paths
from rnnadpcm.kernels.lanes import Array, Record, inline, kernel
from rnnadpcm.kernels.quantizer import ladder_at, step_seen
from rnnadpcm.kernels.settle import record, settle
from rnnadpcm.kernels.symbols import look_ahead, take_index
from rnnadpcm.records import BATCH, DELAY, FIXED_RATE, RING, SHAPING_TAPS


def search_with(predictor: Any) -> Callable[..., None]:
    @kernel
    def search(
        shareds: Array,
        states: Array,
        notes: Array,
        settlings: Array,
        quantizers: Array,
        levels: Array,
        steps: Array,
        trace: Array,
        beams: Array,
        samples: Array,
        shaping: Array,
        weights: Array,
        indices: Array,
        kept_notes: Array,
    ) -> None:
        """Delayed-decision search over `len(states)` paths, for the least weighted error plus weighted bits.

        `shaping` and `weights` are per frame. Training passes `kept_notes` to get the note of every sample.
        """
        shared, settling, quantizer, beam = shareds[0], settlings[0], quantizers[0], beams[0]
        count, width, live, frame, frame_end = len(samples), len(states), 1, -1, 0
        for t in range(-(-count // BATCH) * BATCH + DELAY + 1):
            if t % BATCH == 0:
                live, ancestor = paths.agree(beam, live)
                start = t - DELAY - BATCH
                if start >= 0:
                    step = steps[start // quantizer.frame_size]
                    _trace_back(beam, settling, ancestor, width, start, quantizer, levels, step, trace, indices)
                    settle(settling, notes, trace, start, step)
                    predictor.adapt(shared, notes, settling)
                    for i in range(min(BATCH, len(kept_notes) - start)):
                        kept_notes[start + i] = notes[settling.slots[i]]
            if t >= count:
                continue
            if t == frame_end:
                frame, frame_end = frame + 1, frame_end + quantizer.frame_size
            slot, step, sample = t % RING, steps[frame], samples[t]
            exact = step <= quantizer.exact_up_to and quantizer.kind != FIXED_RATE

            for i in range(live):
                state, note = states[beam.live[i]], notes[slot * width + beam.live[i]]
                predictor.prepare(state, shared, note, t, step_seen(quantizer, step, state.scale))
            for i in range(live):
                predictor.predict(states[beam.live[i]], shared, notes[slot * width + beam.live[i]])
            for i in range(live):
                path = beam.live[i]
                state = states[path]
                beam.predictions[slot, path, 0], beam.predictions[slot, path, 1] = state.mean, state.scale
                ladder = ladder_at(quantizer, levels, state.mean, state.scale, step)
                if exact:
                    paths.insist(beam, path, ladder, sample)
                else:
                    paths.offer(beam, path, ladder, state, sample, shaping, frame * SHAPING_TAPS, weights[frame])
            live = paths.choose(beam, states, t, sample, quantizer, exact)
            for i in range(live):
                state, value = states[beam.live[i]], beam.values[beam.chosen[beam.live[i]]]
                predictor.learn(state, shared, t, value, step_seen(quantizer, step, state.scale))

    return search


@inline
def _trace_back(
    beam: Record,
    settling: Record,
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
        record(trace, t, ladder_at(quantizer, levels, mean, scale, step), mean, scale, indices[t])
        settling.slots[t - start] = slot * width + path


def replay_with(predictor: Any) -> Callable[..., None]:
    @kernel
    def replay(
        shareds: Array,
        states: Array,
        notes: Array,
        settlings: Array,
        quantizers: Array,
        levels: Array,
        steps: Array,
        trace: Array,
        coders: Array,
        data: Array,
        counts: Array,
    ) -> None:
        shared, state, settling, quantizer, coder = shareds[0], states[0], settlings[0], quantizers[0], coders[0]
        count = counts[0]
        for first in range(0, count + DELAY + BATCH, BATCH):
            start = first - DELAY - BATCH
            if start >= 0:
                for i in range(BATCH):
                    settling.slots[i] = (start + i) % RING
                settle(settling, notes, trace, start, steps[start // quantizer.frame_size])
                predictor.adapt(shared, notes, settling)
            if first >= count:
                continue
            step = steps[first // quantizer.frame_size]
            for t in range(first, min(first + BATCH, count)):
                note = notes[t % RING]
                look_ahead(coder)
                predictor.prepare(state, shared, note, t, step_seen(quantizer, step, state.scale))
                predictor.predict(state, shared, note)
                ladder = ladder_at(quantizer, levels, state.mean, state.scale, step)
                index = take_index(coder, data, quantizer, ladder, state.mean, state.scale)
                value = record(trace, t, ladder, state.mean, state.scale, index)
                predictor.learn(state, shared, t, value, step_seen(quantizer, step, state.scale))

    return replay
