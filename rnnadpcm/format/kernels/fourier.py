"""Fourier transforms with exact arithmetic, of 16 signals at once: one in each lane.

Row n of `real` and of `imaginary` holds element n of them all. The tables hold multiples of pi / size.
"""

from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.runtime.lanes import Array, Vector, batch, inline, kernel, store_window, window


@inline
def lanes_at(rows: Array, n: int) -> Vector:
    return window(rows, n * BATCH, batch(0))


@inline
def store_at(rows: Array, n: int, lanes: Vector) -> None:
    store_window(rows, n * BATCH, lanes)


@kernel
def merge(real: Array, imaginary: Array, cosines: Array, sines: Array, size: int, half: int) -> None:
    """Join transforms of length `half`, which lie in bit-reversed order, into one in natural order."""
    while half < size:
        for k in range(half):
            cosine, sine = cosines[k * (size // half)], sines[k * (size // half)]
            for low in range(k, size, 2 * half):
                high = low + half
                high_real, high_imaginary = lanes_at(real, high), lanes_at(imaginary, high)
                turned_real = high_real * cosine + high_imaginary * sine
                turned_imaginary = high_imaginary * cosine - high_real * sine
                low_real, low_imaginary = lanes_at(real, low), lanes_at(imaginary, low)
                store_at(real, low, low_real + turned_real)
                store_at(imaginary, low, low_imaginary + turned_imaginary)
                store_at(real, high, low_real - turned_real)
                store_at(imaginary, high, low_imaginary - turned_imaginary)
        half *= 2


@kernel
def transform(source: Array, real: Array, imaginary: Array, cosines: Array, sines: Array, order: Array) -> None:
    """Transform `source`, whose real rows are followed by its imaginary ones. The tables go once round the circle.

    The size is an odd number times the length of `order`, which reverses bits. The odd part is summed directly.
    """
    size, stride = len(cosines) // 2, len(order)
    odd = size // stride
    for part in range(stride):
        first = order[part]
        for k in range(odd):
            real_sum, imaginary_sum, angle = lanes_at(source, first), lanes_at(source, size + first), 0
            for n in range(first + stride, size, stride):
                angle += 2 * stride * k
                angle -= 2 * size * (angle >= 2 * size)
                x, y = lanes_at(source, n), lanes_at(source, size + n)
                real_sum = real_sum + (x * cosines[angle] + y * sines[angle])
                imaginary_sum = imaginary_sum + (y * cosines[angle] - x * sines[angle])
            store_at(real, part * odd + k, real_sum)
            store_at(imaginary, part * odd + k, imaginary_sum)
    merge(real, imaginary, cosines, sines, size, odd)
