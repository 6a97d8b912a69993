"""Spectrograms as PNG pictures, with no plotting library."""

import struct
import zlib

import numpy as np

from rnnadpcm.runtime.arrays import Doubles

RANGE_DB = 80
"""From the brightest colour down to the darkest."""
COLOURS = ("#0b0d1a", "#27235c", "#7b2b7f", "#d2455e", "#f8993d", "#fdf4b8")
_WINDOW_S = 0.032
"""Long enough to part the harmonics of a low voice."""
_SHORTEST_HOP_S = 0.008
_MOST_COLUMNS, _MOST_ROWS = 1600, 256
_SHADES = 64
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_INDEXED = 3


def measure_levels(samples: Doubles, rate: int) -> Doubles:
    """In dB, of all channels together, shaped (frequencies from 0 up to half the rate, times)."""
    rows = round(_WINDOW_S * rate / 2)
    columns = min(max(round(len(samples) / rate / _SHORTEST_HOP_S), 1), _MOST_COLUMNS)
    middles = ((np.arange(columns) + 0.5) * len(samples) / columns).astype(int)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, ((rows, rows), (0, 0))), 2 * rows, axis=0)
    powers = np.square(np.abs(np.fft.rfft(windows[middles] * np.hanning(2 * rows)))).sum(axis=1).T
    edges = np.linspace(0, rows, min(rows, _MOST_ROWS) + 1).astype(int)
    means = np.add.reduceat(powers[:rows], edges[:-1]) / np.diff(edges)[:, None]
    with np.errstate(divide="ignore"):
        levels: Doubles = 10 * np.log10(means)
    return levels


def draw_spectrogram(levels: Doubles, top_db: float) -> bytes:
    """`top_db` gets the brightest colour. For a silent source it is minus infinity, and any sound gets that colour."""
    with np.errstate(invalid="ignore"):
        brightness = np.clip(np.nan_to_num((levels[::-1] - top_db) / RANGE_DB + 1), 0, 1)
    shades = np.rint(brightness * (_SHADES - 1)).astype(np.uint8)
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS])
    places = np.linspace(0, len(COLOURS) - 1, _SHADES)
    palette = np.stack([np.interp(places, range(len(COLOURS)), part) for part in stops.T], axis=1).round()
    chunks = (
        b"IHDR" + struct.pack(">IIBB3x", shades.shape[1], shades.shape[0], 8, _PNG_INDEXED),
        b"PLTE" + palette.astype(np.uint8).tobytes(),
        b"IDAT" + zlib.compress(np.pad(shades, ((0, 0), (1, 0))).tobytes()),  # Each row starts with its filter: none.
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return _PNG_SIGNATURE + b"".join(framed)
