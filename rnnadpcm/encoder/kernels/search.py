"""The encoder's loop over a channel's samples. It leaves the trace that `format.kernels.replay` will."""

from collections.abc import Callable
from typing import Any

from numpy import float32 as f32

from rnnadpcm.encoder.kernels import beam as paths
from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS
from rnnadpcm.format.kernels.memory import BATCH, DELAY, FIXED_RATE, RING
from rnnadpcm.format.kernels.quantizer import cells_at, step_seen
from rnnadpcm.format.kernels.trace import batch_is_due, find_step, keep_batch, longest, record, score_batch
from rnnadpcm.format.kernels.turns import in_turns
from rnnadpcm.runtime.lanes import Array, Record, inline, kernel


def search_with(predictor: Any) -> Callable[..., None]:
    predict, learn = in_turns(predictor.PREDICT), in_turns(predictor.LEARN)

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
        turns: Array,
        strands: Array,
        beams: Array,
        samples: Array,
        shaping: Array,
        weights: Array,
        indices: Array,
        kept_snapshots: Array,
    ) -> None:
        """Delayed-decision search over some paths for each strand, for the least weighted error plus weighted bits.

        `shaping` and `weights` are per segment.
        """
        quantizer, width = quantizers[0], len(states) // len(beams)
        for taken in range(longest(strands)):
            count = 0
            for i in range(len(strands)):
                strand = strands[i]
                n, t = strand.number, strand.start + taken
                beam, final, first = beams[n], finals[n], t - DELAY - BATCH
                ancestor = paths.agree(beam) if t % BATCH == 0 and t < strand.end else 0
                if batch_is_due(strand, t):
                    last = min(first + BATCH, strand.stop)
                    _trace_back(beam, final, ancestor, first, last, quantizer, levels, steps, trace, indices)
                    score_batch(final, snapshots, trace, strand.origin, first, steps[first // quantizer.segment_size])
                    predictor.adapt(shareds[n], snapshots, final)
                    keep_batch(kept_snapshots, final, snapshots, first)
                if t < strand.stop:
                    find_step(strand, quantizer, steps, t)
                    count = _line_up(turns, count, beam, states, strand, t, quantizer)
            predict(turns, count, states, shareds, snapshots)
            count = 0
            for i in range(len(strands)):
                strand = strands[i]
                n, t = strand.number, strand.start + taken
                if t < strand.stop:
                    own = states[n * width : (n + 1) * width]
                    _branch(beams[n], own, strand, t, quantizer, levels, samples[t], shaping, weights)
                    count = _line_up(turns, count, beams[n], states, strand, t, quantizer)
            learn(turns, count, states, shareds, snapshots)

        # Only the leader goes on, so that its indices are final and can be sent.
        for i in range(len(strands)):
            strand = strands[i]
            beam, final, first = (
                beams[strand.number],
                finals[strand.number],
                max(strand.start, strand.stop - DELAY - BATCH),
            )
            beam.live[0], beam.count = paths.leader(beam), 1
            _trace_back(beam, final, beam.live[0], first, strand.stop, quantizer, levels, steps, trace, indices)

    return search


@inline
def _line_up(turns: Array, count: int, beam: Record, states: Array, strand: Record, t: int, quantizer: Record) -> int:
    """Give each live path a turn, after the first `count`. Returns how many there now are."""
    for i in range(beam.count):
        turn, path = turns[count + i], beam.live[i]
        turn.path, turn.strand, turn.slot = (
            beam.number * beam.width + path,
            beam.number,
            paths.snapshot_of(beam, path, t),
        )
        turn.t, turn.value = t - strand.origin, beam.values[beam.chosen[path]]
        turn.step = step_seen(quantizer, strand.step, states[turn.path].scale)
    return int(count + beam.count)


@inline
def _branch(
    beam: Record,
    states: Array,
    strand: Record,
    t: int,
    quantizer: Record,
    levels: Array,
    sample: f32,
    shaping: Array,
    weights: Array,
) -> None:
    """Let each path offer its values for sample t, and keep the best."""
    exact = strand.step <= quantizer.exact_up_to and quantizer.kind != FIXED_RATE
    for i in range(beam.count):
        path = beam.live[i]
        state = states[path]
        beam.predictions[t % RING, path, 0], beam.predictions[t % RING, path, 1] = state.mean, state.scale
        cells = cells_at(quantizer, levels, state.mean, state.scale, strand.step, 0)
        if exact:
            paths.insist(beam, path, cells, sample)
        else:
            paths.offer(
                beam, path, cells, state, sample, shaping, strand.segment * SHAPING_TAPS, weights[strand.segment]
            )
    beam.count = paths.choose(beam, states, t, sample)


@kernel
def _trace_back(
    beam: Record,
    final: Record,
    path: int,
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
        record(trace, t, cells_at(quantizer, levels, mean, scale, steps[segment], 0), mean, scale, indices[t])
        final.slots[t % BATCH] = paths.snapshot_of(beam, path, t)
