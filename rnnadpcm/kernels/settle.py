"""What both ends do with a batch of samples once its indices are final: learn, and gather the smoother's terms."""

from numpy import float32 as f32

from rnnadpcm.kernels.distribution import scores
from rnnadpcm.kernels.lanes import (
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
from rnnadpcm.kernels.quantizer import Ladder, edge_below, value_of
from rnnadpcm.records import BATCH, HIGH, LATER_TERM, LOW, MEAN, OWN_TERM, SCALE, TRACE_ROWS, VALUE


@inline
def record(trace: Array, t: int, ladder: Ladder, mean: f32, scale: f32, index: int) -> f32:
    """Enter a decided sample in the trace, and return its value."""
    stride, value = len(trace) // TRACE_ROWS, value_of(ladder, index)
    trace[MEAN * stride + t], trace[SCALE * stride + t], trace[VALUE * stride + t] = mean, scale, value
    trace[LOW * stride + t] = edge_below(ladder, index) - mean
    trace[HIGH * stride + t] = edge_below(ladder, index + 1) - mean
    return value


@kernel
def settle(settling: Record, notes: Array, trace: Array, start: int, step: f32) -> None:
    """Score the batch from `start` on, whose notes are at `settling.slots`."""
    stride, lanes = len(trace) // TRACE_ROWS, batch(0)
    scale = window(trace, SCALE * stride + start, lanes)
    low, high = window(trace, LOW * stride + start, lanes), window(trace, HIGH * stride + start, lanes)
    mean_score, scale_score = scores(min(max(low / scale, -32), 31), min(max(high / scale, -31), 32))
    store_row(settling.scores, 0, mean_score)
    store_row(settling.scores, 1, scale_score)

    # A sample should move against its own error, and with the errors of the later samples that it helped to predict.
    error = window(trace, VALUE * stride + start, lanes) - window(trace, MEAN * stride + start, lanes)
    slope = error / ((f32(3) * (scale * scale) + f32(1 / 6) * (error * error)) + f32(1 / 12) * (step * step))
    store_window(trace, OWN_TERM * stride + start, slope)
    pending = window(settling.pending, 0, load(notes[0].taps))
    for i in range(BATCH):
        note = notes[settling.slots[i]]
        pending = push(pending, 0) + load(note.taps) * trace[OWN_TERM * stride + start + i]
        finished = start + i - (len(note.taps) - 1)
        if finished >= 0:
            trace[LATER_TERM * stride + finished] = lane(pending, -2)
    store_window(settling.pending, 0, pending)
