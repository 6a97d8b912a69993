"""Moving samples into lanes and back. Row n of a flat array is its nth run of 16 numbers."""

from numpy import float32 as f32

from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.runtime.lanes import Array, Vector, batch, each, inline, kernel, push, store_window, transpose, window


@inline
def lanes_at(rows: Array, n: int) -> Vector:
    return window(rows, n * BATCH, batch(0))


@inline
def store_at(rows: Array, n: int, lanes: Vector) -> None:
    store_window(rows, n * BATCH, lanes)


@inline
def lanes_from(values: Array, start: int) -> Vector:
    """16 of the values, with zeros past their end."""
    if start + BATCH <= len(values):
        return window(values, start, batch(0))
    lanes = batch(0)
    for n in range(len(values) - 1, start - 1, -1):
        lanes = push(lanes, f32(values[n]))
    return lanes


@inline
def store_from(values: Array, start: int, lanes: Vector) -> None:
    """Store as many of the lanes as there is room for."""
    if start + BATCH <= len(values):
        store_window(values, start, lanes)
    else:
        for n in range(start, len(values)):
            values[n] = each(lanes)[n - start]


@kernel
def take_windows(signal: Array, start: int, stride: int, size: int, rows: Array, first: int) -> None:
    """Make the `size` rows from `first` on of 16 windows that lie `stride` apart, one in each lane."""
    for n in range(0, size, BATCH):
        transpose(signal, start + n, stride, rows, (first + n) * BATCH)


@kernel
def add_windows(signal: Array, start: int, stride: int, size: int, rows: Array) -> None:
    """The way back: add the windows in the lanes of `rows` to the signal. That spoils the rows."""
    for n in range(0, size, BATCH):
        transpose(rows, n * BATCH, BATCH, rows, n * BATCH)
        for number in range(BATCH):
            at = start + number * stride + n
            store_window(signal, at, window(signal, at, batch(0)) + lanes_at(rows, n + number))
