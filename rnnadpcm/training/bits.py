"""What a model is worth in closed loop, with the weights as its file holds them."""

from collections.abc import Callable, Sequence

import numpy as np

from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.format.grids import ExactGrid
from rnnadpcm.format.model import Model
from rnnadpcm.training.pieces import Piece
from rnnadpcm.training.rows import random_coding


def bit_counter(pieces: Sequence[Piece], model: Model, exact_share: float) -> Callable[[Model], float]:
    """The bits a sample that a model spends on these pieces, some coded exactly and the others with fixed steps."""
    rng = np.random.default_rng(0)
    codings = [random_coding(piece.samples, piece.rate, model, "perceptual", rng) for piece in pieces]
    grids = [ExactGrid(max(grid.unit, 0), 0) if rng.random() < exact_share else grid for _, grid in codings]

    def bits(model: Model) -> float:
        size = 0
        for (encoder, _), grid in zip(codings, grids, strict=True):
            writer, encoder.model = RangeWriter(), model
            encoder.search(grid).write(writer)
            size += len(writer.finish())
        return 8 * size / sum(len(encoder.values) for encoder, _ in codings)

    return bits
