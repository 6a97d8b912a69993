"""A radix-2 Fourier transform with exact arithmetic, of 16 windows at once: one in each lane."""

from rnnadpcm.runtime.lanes import Record, kernel, row, store_row


@kernel
def transform(work: Record, tables: Record) -> None:
    """Transform `work.real` and `work.imaginary` in place, from bit-reversed order into natural order."""
    size, half = len(work.real), 1
    while half < size:
        for k in range(half):
            cosine, sine = tables.cosines[k * (size // half)], tables.sines[k * (size // half)]
            for low in range(k, size, 2 * half):
                high = low + half
                high_real, high_imaginary = row(work.real, high), row(work.imaginary, high)
                real = high_real * cosine + high_imaginary * sine
                imaginary = high_imaginary * cosine - high_real * sine
                low_real, low_imaginary = row(work.real, low), row(work.imaginary, low)
                store_row(work.real, low, low_real + real)
                store_row(work.imaginary, low, low_imaginary + imaginary)
                store_row(work.real, high, low_real - real)
                store_row(work.imaginary, high, low_imaginary - imaginary)
        half *= 2
