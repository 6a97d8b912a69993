"""K-FAC (Martens and Grosse, 2015): the gradient, preconditioned by two inverse Gram matrices for each layer.

It knows nothing of targets or E-steps, only each layer's inputs and the slopes at its outputs. So it shows what is
left of batch EM's advantage once its rival may also invert Gram matrices.
"""

import numpy as np

from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.training import em
from rnnadpcm.training.em import Rows, Weights


def _inverse_gram(columns: Floats) -> Floats:
    gram = columns.T @ columns / len(columns)
    # The floor is for the hidden layer, whose slopes are all zero until the output weights have moved.
    floor = em.DAMPING * (np.trace(gram) / len(gram) + 0.01)
    return np.asarray(np.linalg.inv(gram + floor * np.eye(len(gram))), np.float32)


class Preconditioner:
    """A stand-in for `em.MStep`, so that the rest of `em.fit` is common to both."""

    def __init__(self, weights: Weights, rows: Rows) -> None:
        result = em.run(weights, rows)
        mean_score, spread_score = result.mean_score[:, None], result.spread_score[:, None]
        hidden_slopes = (result.gates * mean_score + weights["spread"] * spread_score) * (result.units > 0)
        layers = (
            (rows["inputs"], hidden_slopes),
            (rows["signed"], np.hstack([result.units * mean_score, mean_score])),
            (np.hstack([result.units, rows["inputs"]]), spread_score),
        )
        self._inverses = [[_inverse_gram(side) for side in layer] for layer in layers]

    def solve(self, slopes: Weights) -> Weights:
        layers = (
            slopes["hidden"],
            np.column_stack([slopes["gates"], slopes["mean_skip"]]),
            np.concatenate([slopes["spread"], slopes["spread_skip"]])[:, None],
        )
        hidden, mean, spread = (left @ each @ right for (left, right), each in zip(self._inverses, layers, strict=True))
        units = hidden.shape[1]
        return {
            "hidden": hidden,
            "gates": mean[:, :-1],
            "mean_skip": mean[:, -1],
            "spread": spread[:units, 0],
            "spread_skip": spread[units:, 0],
        }
