"""Fitting a model's memories and learning rates, in closed loop."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.format.grids import ExactGrid
from rnnadpcm.format.model import Model
from rnnadpcm.format.predictors.rnn.architecture import CONSTANT_BOUNDS, TUNING_BOUNDS
from rnnadpcm.runtime.arrays import Doubles
from rnnadpcm.training.pieces import Piece
from rnnadpcm.training.rows import random_coding

FACTOR = 1.4
MOST_MOVES = 6
LEAST_SAVING = 2e-4
"""In bits a sample. Less may be chance."""


def bit_counter(pieces: Sequence[Piece], model: Model, exact_share: float) -> Callable[[Model], float]:
    """The bits a sample that a model spends on these pieces, some coded exactly and the others with fixed steps."""
    rng = np.random.default_rng(0)
    codings = [random_coding(piece.samples, piece.rate, model, "perceptual", rng) for piece in pieces]
    grids = [ExactGrid(max(grid.unit, 0), 0) if rng.random() < exact_share else grid for _, grid in codings]

    def bits(model: Model) -> float:
        size = 0
        for (encoder, _), grid in zip(codings, grids, strict=True):
            writer, encoder.model = RangeWriter(), model
            # Without a price on bits, every model leaves the same error.
            encoder.search(grid, encoder.beam(1)._replace(rate_weight=0)).write(writer)
            size += len(writer.finish())
        return 8 * size / sum(len(encoder.values) for encoder, _ in codings)

    return bits


def _directions(model: Model) -> Iterator[tuple[str, Doubles]]:
    """Each number alone, but the many of the taper in overlapping octaves of their taps."""
    for name, _, _ in (*CONSTANT_BOUNDS, *TUNING_BOUNDS):
        size = model.parameters[name].size
        rows = np.eye(size)
        if name == "echo_taper":
            octaves = np.log2(np.arange(size) + 1)
            rows = np.maximum(1 - np.abs(octaves - np.arange(0, octaves[-1] + 1, 2)[:, None]) / 2, 0)
        yield from ((name, row) for row in rows)


def tuned(model: Model, bits: Callable[[Model], float]) -> Model:
    """Move each constant in turn by FACTOR, for as long as that saves enough bits."""
    least = bits(model)
    for name, direction in _directions(model):
        for factor in FACTOR, 1 / FACTOR:
            before = least
            for _ in range(MOST_MOVES):
                moved = model.parameters | {name: model.parameters[name] * factor**direction}
                candidate = Model.from_parameters(model.architecture, moved)
                if (spent := bits(candidate)) > least - LEAST_SAVING:
                    break
                model, least = candidate, spent
            if least < before:
                break
    return model
