"""Choosing how far apart a fixed rate's levels lie, for each channel of each block.

Levels that are too close cannot follow an onset, and levels that are too far apart make the scale grow without end.
Where the best lies depends on the predictor, the width and the audio, and near either edge it changes abruptly. So the
encoder tries them out. The quickest search finds one that is within 0.1 dB of the best for the full search.
"""

import functools
from collections.abc import Callable

import numpy as np

from rnnadpcm.encoder.waveform.search import BEAMS, Beam, Path
from rnnadpcm.format.grids import PLAIN_STRETCH, RUN_IN, FixedGrid
from rnnadpcm.format.kernels.memory import VALUE
from rnnadpcm.runtime.arrays import Floats

STRETCHES = tuple(round(PLAIN_STRETCH * 2 ** (quarter / 4)) for quarter in range(-4, 7))
"""1.5 dB apart."""
ERROR_FLOOR = 1e-9
"""Keeps the logarithm of a segment without error finite."""


def _loss(path: Path, values: Floats) -> float:
    """Falls as the sum of the SNR and the segmental SNR rises. The first alone would serve only the loudest onsets."""
    errors = np.square(path.trace[VALUE, RUN_IN:][: len(values)] - values, dtype=np.float64) + ERROR_FLOOR
    segments = np.add.reduceat(errors, np.arange(0, len(errors), path.quantizer.segment_size))
    return float(np.log(segments.sum()) + np.log(segments).mean())


def best_grid(bits: int, values: Floats, search: Callable[[FixedGrid], Path]) -> FixedGrid:
    """From the plain stretch, move to a neighbour for as long as that helps."""

    @functools.cache
    def loss(place: int) -> float:
        return _loss(search(FixedGrid(bits, STRETCHES[place])), values)

    place = STRETCHES.index(PLAIN_STRETCH)
    for direction in 1, -1:
        while 0 <= place + direction < len(STRETCHES) and loss(place + direction) < loss(place):
            place += direction
    return FixedGrid(bits, STRETCHES[place])


def fixed_rate_beam(effort: int) -> Beam:
    return BEAMS[effort]._replace(rate_weight=0, cutoff=1e6)


def fixed_rate_weights(values: Floats, size: int) -> Floats:
    """At a fixed rate the noise follows the speech whatever is planned, so each segment's errors count against that."""
    powers = np.add.reduceat(np.diff(values, prepend=values[:1]) ** 2, np.arange(0, len(values), size)) / size
    weights: Floats = (100 / (powers + 1e-3)).astype(np.float32)
    return weights
