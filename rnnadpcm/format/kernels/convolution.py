"""A filter with exact arithmetic."""

from rnnadpcm.runtime.lanes import Array, batch, join, kernel, store_window, window


@kernel
def correlate(signal: Array, taps: Array, sums: Array) -> None:
    """`sums[t]` is the sum, in order, of `taps[k] * signal[t + k]`. There are a multiple of 128 of them."""
    half = join(batch(0), batch(0), batch(0), batch(0))
    for start in range(0, len(sums), 128):
        total = join(half, half)
        for k in range(len(taps)):
            total = total + window(signal, start + k, total) * taps[k]
        store_window(sums, start, total)
