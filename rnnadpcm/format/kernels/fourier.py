"""Fourier transforms with exact arithmetic, of 16 signals at once: one in each lane.

Row n of `real` and of `imaginary` holds element n of them all. The tables hold multiples of pi / size.
"""

from rnnadpcm.format.kernels.rows import lanes_at, store_at
from rnnadpcm.runtime.lanes import Array, Vector, inline, kernel

Complex = tuple[Vector, Vector]


@inline
def _get(real: Array, imaginary: Array, n: int) -> Complex:
    return lanes_at(real, n), lanes_at(imaginary, n)


@inline
def _set(real: Array, imaginary: Array, n: int, value: Complex) -> None:
    store_at(real, n, value[0])
    store_at(imaginary, n, value[1])


@inline
def _butterfly(low: Complex, high: Complex, cosine: float, sine: float) -> tuple[Complex, Complex]:
    turned_real, turned_imaginary = high[0] * cosine + high[1] * sine, high[1] * cosine - high[0] * sine
    return (low[0] + turned_real, low[1] + turned_imaginary), (low[0] - turned_real, low[1] - turned_imaginary)


@kernel
def merge(real: Array, imaginary: Array, cosines: Array, sines: Array, size: int, half: int) -> None:
    """Join transforms of length `half`, which lie in bit-reversed order, into one in natural order."""
    # Two doublings at once halve the loads and stores.
    while 4 * half <= size:
        stride = size // (2 * half)
        for first in range(0, size, 4 * half):
            for k in range(half):
                at, angle = first + k, k * stride
                cosine, sine = cosines[2 * angle], sines[2 * angle]
                a, b = _get(real, imaginary, at), _get(real, imaginary, at + half)
                c, d = _get(real, imaginary, at + 2 * half), _get(real, imaginary, at + 3 * half)
                (a, b), (c, d) = _butterfly(a, b, cosine, sine), _butterfly(c, d, cosine, sine)
                a, c = _butterfly(a, c, cosines[angle], sines[angle])
                b, d = _butterfly(b, d, cosines[angle + size // 2], sines[angle + size // 2])
                _set(real, imaginary, at, a)
                _set(real, imaginary, at + half, b)
                _set(real, imaginary, at + 2 * half, c)
                _set(real, imaginary, at + 3 * half, d)
        half *= 4
    if half < size:
        for k in range(half):
            a, b = _butterfly(_get(real, imaginary, k), _get(real, imaginary, k + half), cosines[2 * k], sines[2 * k])
            _set(real, imaginary, k, a)
            _set(real, imaginary, k + half, b)


@kernel
def transform(source: Array, real: Array, imaginary: Array, cosines: Array, sines: Array, order: Array) -> None:
    """Transform `source`, whose real rows are followed by its imaginary ones. The tables go once round the circle.

    The size is an odd number times the length of `order`, which reverses bits. The odd part is summed directly.
    """
    size, stride = len(cosines) // 2, len(order)
    odd = size // stride
    for part in range(0, stride, 2):
        # Two sums at once share their angles, and do not wait for each other.
        first, second = order[part], order[part + 1]
        for k in range(odd):
            a, b = lanes_at(source, first), lanes_at(source, size + first)
            c, d = lanes_at(source, second), lanes_at(source, size + second)
            angle = 0
            for n in range(stride, size, stride):
                angle += 2 * stride * k
                angle -= 2 * size * (angle >= 2 * size)
                cosine, sine = cosines[angle], sines[angle]
                x, y = lanes_at(source, first + n), lanes_at(source, size + first + n)
                u, v = lanes_at(source, second + n), lanes_at(source, size + second + n)
                a, b = a + (x * cosine + y * sine), b + (y * cosine - x * sine)
                c, d = c + (u * cosine + v * sine), d + (v * cosine - u * sine)
            _set(real, imaginary, part * odd + k, (a, b))
            _set(real, imaginary, (part + 1) * odd + k, (c, d))
    merge(real, imaginary, cosines, sines, size, odd)
