"""format-envelope.md, "The tables". NaN stands for what is absent."""

import numpy as np

from .arithmetic import clamp, dot, f32, join, level, mix, vector
from .kinds import Kind
from .model_file import read_envelope_networks

ABSENT = f32("nan")
# The first 14 inputs: an array, and how far from the cell in rows and columns.
NEIGHBOURS = [
    *(("levels", *place) for place in [(0, -1), (0, -2), (-1, -1), (-1, 0), (-1, 1), (-2, 0)]),
    *(("decoded", *place) for place in [(0, -1), (0, -2), (0, 1), (0, 2), (-1, 0), (-1, 1), (1, 0)]),
    ("levels", -1, -2),
]


def read_lower_table(decoder, tiles, bands, spacing):
    """Give each of the tiles that are sent its `levels`."""
    table = Table(tiles, bands)
    for t, tile in enumerate(tiles):
        if tile.live:
            table.decoded[t] = tile.decoded
            table.levels[t] = np.where(tile.decoded - table.steps[t] > 9, tile.decoded, ABSENT)
    table.read(decoder, read_envelope_networks()[:2], spacing)
    for tile, levels in zip(tiles, table.levels, strict=True):
        tile.levels = levels


def read_upper_table(decoder, tiles, bands, spacing):
    """Give each of the tiles that are sent its `upper_levels`, with a row for each window."""
    rows = [(tile, window) for tile in tiles for window in range(2 if tile.live else 1)]
    table = Table([tile for tile, _ in rows], 2 + bands)
    for t, (tile, window) in enumerate(rows):
        table.levels[t, :2] = tile.levels[-2:]
        if tile.live:
            table.levels[t, :2] += level(tile.powers[window, -2:]) - tile.decoded[-2:]
    table.read(decoder, read_envelope_networks()[2:], spacing)
    for t, (tile, window) in enumerate(rows):
        if window == 0:
            tile.upper_levels = table.levels[[t, t + tile.live], 2:]


def at(array, *place):
    return array[place] if all(0 <= n < size for n, size in zip(place, array.shape, strict=True)) else ABSENT


class Index(Kind):
    def origin_and_gain(self, step, mean, scale):
        return 0.0, 1.0


class Table:
    def __init__(self, tiles, columns):
        self.levels, self.decoded = np.full((2, len(tiles), columns), ABSENT)
        self.usual, self.background = np.full((2, columns), ABSENT)
        self.steps = level(vector(*(tile.step * tile.step if tile.live else 1 for tile in tiles)))
        self.live = np.array([tile.live for tile in tiles])
        self.steps[~self.live] = ABSENT

    def read(self, decoder, networks, spacing):
        """Fill in the levels that are not known."""
        for t, (row, live) in enumerate(zip(self.levels, self.live, strict=True)):
            for b in np.flatnonzero(np.isnan(row)).tolist():
                mean, scale = predict(networks[0 if live else 1], *self.anchor_and_inputs(t, b, spacing))
                k, _, _ = Index().read_value(decoder, 1, 0, scale)
                row[b] = clamp(mean + k * spacing, -24, 48)
            if live:
                self.usual = np.where(np.isnan(self.usual), row, self.usual + (row - self.usual) * (1 / 8))
            else:
                self.background = row

    def anchor_and_inputs(self, t, b, spacing):
        choices = at(self.decoded, t, b), at(self.levels, t - 1, b), at(self.levels, t, b - 1), f32(0)
        anchor = next(choice for choice in choices if not np.isnan(choice))
        v = vector(
            *(at(getattr(self, name), t + rows, b + columns) for name, rows, columns in NEIGHBOURS),
            *(
                at(array, n - back)
                for array, n in ((self.usual, b), (self.background, b), (self.steps, t))
                for back in (0, 1)
            ),
        )
        relative = np.where(np.isnan(v), f32(0), clamp(v - anchor, -16, 16) * (1 / 4))
        return anchor, join(relative, vector(b / 8, spacing, np.isnan(v[19]), t == 0))


def predict(network, anchor, inputs):
    """Eq. B6"""
    u = np.fmax(mix(network.first, inputs) + network.first_biases, 0)
    v = np.fmax(mix(network.second, u) + network.second_biases, 0)
    mean = clamp(anchor + (dot(v, network.output[0]) + network.output_biases[0]), -24, 48)
    z = dot(v, network.output[1]) + network.output_biases[1]
    return mean, clamp((z + np.sqrt(z * z + 1)) * (1 / 4), 1 / 32, 64)
