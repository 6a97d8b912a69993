"""format-envelope.md: a banded channel's bytes, its tiles, and what its waveform has."""

import math
import zlib
from itertools import accumulate, pairwise
from types import SimpleNamespace

import numpy as np

from .arithmetic import f32, level, sum_in_order, zeros
from .band_levels import read_lower_table, read_upper_table
from .band_synthesis import synthesise
from .fields import Fields, known, require
from .fourier import tile_tables, transform
from .kinds import Lossy
from .predicted_channel import decode_sequence, read_opening, to_samples
from .range_decoder import RangeDecoder

EDGES = [0, 2, 4, 6, 8, 11, 14, 18, 22, 27, 32, 38, 44, 50, 56, 62, 68, 74, 80, 88, 96, 104, 112, 120, 128, 136, 144]
EDGES += [152, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352, 384, 416, 480, 640, 1024, 2048, 4096]


def decode_banded(body, header, frames):
    fields = Fields(body)
    lower_data, upper_data, data = fields.sized(), fields.sized(), fields.rest()
    decoder = RangeDecoder(data)
    shift, offset, is_sound = read_opening(decoder, frames)
    network, *sizes, lower_spacing, upper_spacing = decoder.list(5)
    known(network == 1, "envelope network")
    require(max(lower_spacing, upper_spacing) <= 64, "spacing")
    S, L = (32 * n for n in sizes)
    require(all(size <= 16384 and size // (size & -size) < 16 for size in (S, L)), "size of a segment")
    require(L == S or (L < S and L // 2 in EDGES), "split")

    # Eq. B1
    margin = S // 16
    count = -(-(frames + 2 * margin) * L // S)
    coded = read_coded(decoder, math.ceil(count / L))
    tiles = read_tiles(decoder, coded, math.ceil((frames + margin + S // 2) / S))

    if coded.any():
        in_sequence = np.repeat(coded, L)[:count]
        length = int(in_sequence.sum())
        kind = Lossy(decoder, length)
        require(kind.segment == L, "batches")
        w, steps = zeros(2, count)
        w[in_sequence], steps[in_sequence] = decode_sequence(decoder, data, kind, header.model, length), kind.steps
        padded = np.pad(w, (L // 2, 3 * L))
        for j, tile in enumerate(tiles):
            if tile.live:
                tile.step = steps[min(j, len(coded) - 1) * L]
                measure(tile, padded[j * L :], L)

    sent = [tile for tile in tiles if tile.sent]
    lower_bands, bands = bands_of(L), bands_of(S)
    read_lower_table(RangeDecoder(lower_data), sent, len(lower_bands), lower_spacing / 8)
    if L < S:
        read_upper_table(RangeDecoder(upper_data), sent, len(bands) - len(lower_bands), upper_spacing / 8)
    for before, tile in pairwise(tiles):
        if not tile.sent:
            tile.levels, tile.upper_levels = before.levels, before.upper_levels

    out = synthesise(tiles, bands, S, L, zlib.crc32(body))
    return np.where(is_sound, to_samples(out[margin : margin + frames], offset, shift, header.depth), f32(0))


def running_sums(decoder):
    (quantity,) = decoder.list(1)
    return list(accumulate(decoder.list(quantity - 1)))


def read_coded(decoder, segments):
    """Item 3. Returns whether each segment is coded."""
    coded = np.ones(segments, bool)
    for change in running_sums(decoder):
        require(change - 1 < segments, "change")
        coded[change - 1 :] ^= True
    return coded


def read_tiles(decoder, coded, quantity):
    """Item 4. Returns the tiles, knowing whether each is live and whether it is sent."""
    live = [coded[np.clip([j - 1, j], 0, len(coded) - 1)].all() for j in range(quantity)]
    tiles = [SimpleNamespace(live=live[j], sent=j == 0 or live[j] or live[j - 1]) for j in range(quantity)]
    for tile in tiles:
        tile.upper_levels = zeros(2, 0)
    others = [tile for tile in tiles if not tile.live]
    for place in running_sums(decoder):
        require(place < len(others), "hold")
        others[place].sent = True
    return tiles


def bands_of(size):
    starts = [edge for edge in EDGES if edge < size // 2]
    return [range(start, stop) for start, stop in pairwise([*starts, size // 2 + 1])]


def measure(tile, w, L):
    """Give a live tile its spectrum, its windows' powers and its decoded levels. `w` starts at its first window."""
    cos, sin = tile_tables(L)
    X, Y = tile.spectrum = transform(w[:L] * sin[:L], w[L // 2 :][:L] * sin[:L], cos, sin)

    # Eq. B4
    m = -np.arange(L) % L
    first = (X + X[m]) * (X + X[m]) + (Y - Y[m]) * (Y - Y[m])
    second = (X - X[m]) * (X - X[m]) + (Y + Y[m]) * (Y + Y[m])
    tile.powers = np.array(
        [[sum_in_order(bins[k]) / (2 * L * len(k)) for k in bands_of(L)] for bins in (first, second)]
    )
    tile.decoded = level((tile.powers[0] + tile.powers[1]) * 0.5)
