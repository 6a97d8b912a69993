"""How each tile stands to the steady background. Tables have a row for each tile. Only the encoder runs it."""

from numpy import float32 as f32

from rnnadpcm.runtime.lanes import Array, inline, kernel

INFINITE = f32("inf")


@inline
def _three_lowest(lowest: tuple[f32, f32, f32], value: f32) -> tuple[f32, f32, f32]:
    first, second, third = lowest
    return min(first, value), min(second, max(first, value)), min(third, max(second, value))


@kernel
def add_rows(table: Array, starts: Array, sums: Array) -> None:
    """Add to each row of `sums` the rows of the table from its start to the next one's."""
    width = len(sums) // len(starts)
    for number in range(len(starts)):
        stop = starts[number + 1] if number + 1 < len(starts) else len(table) // width
        own = sums[number * width : (number + 1) * width]
        for row in range(starts[number], stop):
            added = table[row * width :]
            for column in range(len(own)):
                own[column] += added[column]


@kernel
def stand_out(powers: Array, means: Array, sizes: Array, floors: Array, ratios: Array, background: Array) -> None:
    """The mean of each tile's three highest ratios of a band's power, smoothed, to its background and the floor.

    `sizes` are the tiles in a chunk and the chunks around it that are consulted, of which `means` has enough for the
    first and the last. The third lowest is the background, so that a short dropout does not hide it.
    """
    chunk, around, bands, tiles = sizes[0], sizes[1], len(background), len(ratios)
    for tile in range(tiles):
        for band in range(bands if tile % chunk == 0 else 0):
            lowest = INFINITE, INFINITE, INFINITE
            for other in range(tile // chunk, tile // chunk + around):
                lowest = _three_lowest(lowest, means[other * bands + band])
            background[band] = lowest[2]
        before, own = powers[max(tile - 1, 0) * bands :], powers[tile * bands :]
        after, highest = powers[min(tile + 1, tiles - 1) * bands :], (f32(0), f32(0), f32(0))
        for band in range(bands):
            ratio = (before[band] + own[band] + after[band]) / (background[band] + floors[tile])
            highest = _three_lowest(highest, -ratio)
        ratios[tile] = (highest[0] + highest[1] + highest[2]) / -9
