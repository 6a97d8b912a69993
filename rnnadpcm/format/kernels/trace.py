"""What both ends do with a batch of samples once its indices are final: learn, and gather the smoother's terms."""

from numpy import float32 as f32
from numpy import uint64 as u64

from rnnadpcm.format.kernels.distribution import scores
from rnnadpcm.format.kernels.memory import BATCH, DELAY, HIGH, LATER_TERM, LOW, MEAN, OWN_TERM, SCALE, TRACE_ROWS, VALUE
from rnnadpcm.format.kernels.quantizer import Cells, edge_below, value_of
from rnnadpcm.runtime.lanes import (
    Array,
    Record,
    batch,
    inline,
    kernel,
    lane,
    load,
    push,
    store_row,
    store_window,
    window,
)


@inline
def longest(strands: Array) -> int:
    """The steps that a loop must take."""
    steps = 0
    for i in range(len(strands)):
        steps = max(steps, strands[i].end - strands[i].start)
    return steps


@inline
def batch_is_due(strand: Record, t: int) -> bool:
    """Whether a batch becomes final before sample t."""
    return bool(t % BATCH == 0 and strand.origin + DELAY + BATCH <= t < strand.end)


@inline
def find_step(strand: Record, quantizer: Record, steps: Array, t: int) -> None:
    if t >= strand.segment_end:
        strand.segment = t // quantizer.segment_size
        strand.step, strand.segment_end = steps[strand.segment], (strand.segment + 1) * quantizer.segment_size


@inline
def record(trace: Array, t: int, cells: Cells, mean: f32, scale: f32, index: int) -> f32:
    """Enter a decided sample in the trace, and return its value."""
    stride, value = len(trace) // TRACE_ROWS, value_of(cells, index)
    below, above = edge_below(cells, index) - mean, edge_below(cells, index + 1) - mean
    # Numba tests a signed index for being negative.
    for name, number in (MEAN, mean), (SCALE, scale), (VALUE, value), (LOW, f32(below)), (HIGH, f32(above)):
        trace[u64(name * stride + t)] = number
    return value


@kernel
def score_batch(final: Record, snapshots: Array, trace: Array, origin: int, start: int, step: f32) -> None:
    """Score the batch from `start` on, whose snapshots are at `final.slots`."""
    stride, lanes = len(trace) // TRACE_ROWS, batch(0)
    scale = window(trace, SCALE * stride + start, lanes)
    low, high = window(trace, LOW * stride + start, lanes), window(trace, HIGH * stride + start, lanes)
    mean_score, scale_score = scores(min(max(low / scale, -32), 31), min(max(high / scale, -31), 32))
    store_row(final.scores, 0, mean_score)
    store_row(final.scores, 1, scale_score)

    # A sample should move against its own error, and with the errors of the later samples that it helped to predict.
    # This is `own` in docs/format-smoother.md.
    error = window(trace, VALUE * stride + start, lanes) - window(trace, MEAN * stride + start, lanes)
    slope = error / ((f32(3) * (scale * scale) + f32(1 / 6) * (error * error)) + f32(1 / 12) * (step * step))
    store_window(trace, OWN_TERM * stride + start, slope)
    pending = window(final.pending, 0, load(snapshots[0].taps))
    for i in range(BATCH):
        snapshot = snapshots[final.slots[i]]
        pending = push(pending, 0) + load(snapshot.taps) * trace[u64(OWN_TERM * stride + start + i)]
        finished = start + i - (len(snapshot.taps) - 1)
        if finished >= origin:
            trace[u64(LATER_TERM * stride + finished)] = lane(pending, -2)
    store_window(final.pending, 0, pending)


@inline
def keep_batch(kept: Array, final: Record, snapshots: Array, start: int) -> None:
    """Training passes room for the snapshot of every sample."""
    for i in range(min(BATCH, len(kept) - start)):
        kept[start + i] = snapshots[final.slots[i]]
