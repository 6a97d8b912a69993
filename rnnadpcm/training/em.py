"""Batch EM for the network of `format.predictors.rnn.network`, on rows gathered while coding.

The loss is the cost in bits of the cells that the encoder chose. Every M-step is linear least squares.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.predictors.architecture import Architecture
from rnnadpcm.format.predictors.rnn.architecture import INPUTS, NETWORK, OUTPUT_LIMIT, RNN_8K, SIGNED_INPUTS
from rnnadpcm.runtime.arrays import Floats

Weights = dict[str, Floats]
"""The network's arrays, named as in `rnn.architecture.NETWORK`."""

BATCH_ROWS = 4096
RIDGE = 1.0
"""The r of eq. 16."""
DAMPING = 1e-3
MOMENTUM = 0.9
STEP = 0.007
DECAY = 0.03
TRUSTED_GAIN = 0.2
"""The experts are tangents, true only nearby, so a step that promises more nats than this is shortened."""
REFRESH_EVERY = 20
"""The M-step's normal equations change slowly, so their inverses serve for this many steps."""

ROW = np.dtype([("inputs", "f4", INPUTS), ("signed", "f4", SIGNED_INPUTS), ("low", "f4"), ("high", "f4")])
"""The edges of the sample's cell are relative to the linear guess, in units of the base spread."""
Rows = np.ndarray[tuple[int], np.dtype[np.void]]


class Pass(NamedTuple):
    """The network run on some rows."""

    units: Floats
    gates: Floats
    bits: Floats
    mean_score: Floats
    """How fast each row's log likelihood rises with the first output."""
    spread_score: Floats


def random_weights(rng: np.random.Generator, architecture: Architecture = RNN_8K) -> Weights:
    """A network that corrects nothing yet."""
    weights = {name: np.zeros(architecture.predictor.shared[name].shape, np.float32) for name in NETWORK}
    weights["hidden"] = rng.normal(0, 0.15, weights["hidden"].shape).astype(np.float32)
    return weights


def _tail_and_density(z: Floats) -> tuple[Floats, Floats]:
    """As in `format.kernels.distribution`."""
    x = np.abs(z) / 8
    quadratic = 1 + x + x * x / 2
    cubic = quadratic + x * x * x / 6
    beyond = 1 / (1 + np.square(np.square(np.square(cubic))))
    return np.where(z < 0, 1 - beyond, beyond), beyond * (1 - beyond) * quadratic / cubic


def run(weights: Weights, rows: Rows) -> Pass:
    inputs, signed = rows["inputs"], rows["signed"]
    units, gates = np.maximum(inputs @ weights["hidden"], 0), signed @ weights["gates"]
    correction = np.einsum("ru,ru->r", units, gates) + signed @ weights["mean_skip"]
    stretch = np.clip(units @ weights["spread"] + inputs @ weights["spread_skip"], -OUTPUT_LIMIT, OUTPUT_LIMIT)
    slope = np.sqrt(1 + stretch * stretch)
    scale = (stretch + slope) / 2

    # Cells are mirrored into the upper tail, and the narrowest are widened, so that float32 does not cancel.
    centre = ((rows["low"] + rows["high"]) / 2 - correction) / scale
    true_half = (rows["high"] - rows["low"]) / 2 / scale
    half = np.clip(true_half, 1 / 32, 1000)
    distance = np.minimum(np.abs(centre), half + 50)
    near, far = np.maximum(distance - half, -100), np.minimum(distance + half, 100)
    (near_tail, near_density), (far_tail, far_density) = _tail_and_density(near), _tail_and_density(far)
    mass = near_tail - far_tail + np.float32(1e-30)
    bits = -np.log2(mass * np.clip(true_half / half, 1e-6, 1))
    mean_score = np.sign(centre) * (near_density - far_density) / (mass * scale)
    return Pass(units, gates, bits, mean_score, (near * near_density - far * far_density) / (mass * slope))


def gradients(weights: Weights, rows: Rows, result: Pass) -> Weights:
    """The mean slope of the log likelihood. These are the right-hand sides of the M-step's normal equations."""
    inputs, signed = rows["inputs"].T, rows["signed"].T
    mean_score, spread_score = result.mean_score / len(rows), result.spread_score / len(rows)
    # E-step (eq. 16): each unit's target lies along its share of the two errors. Only a live expert can follow.
    shifts = (result.gates * mean_score[:, None] + weights["spread"] * spread_score[:, None]) * (result.units > 0)
    return {
        "hidden": inputs @ shifts,
        "gates": (signed * mean_score) @ result.units,
        "mean_skip": signed @ mean_score,
        "spread": spread_score @ result.units,
        "spread_skip": inputs @ spread_score,
    }


def _inverse_gram(columns: Floats, trust: Floats) -> Floats:
    gram = (columns.T * trust) @ columns / len(columns)
    damping = DAMPING * np.trace(gram) / len(gram) + 1e-9
    inverse: Floats = np.linalg.inv(gram + damping * np.eye(len(gram))).astype(np.float32)
    return inverse


class MStep:
    """The least-squares problems of eq. 20 and 22, for the network as it stands."""

    def __init__(self, weights: Weights, rows: Rows) -> None:
        result = run(weights, rows)
        # A row says little about the mean when its cell is wide, and much when its scale is small.
        mean_trust = np.minimum(result.mean_score**2, 25) + np.float32(1e-3)
        spread_trust = np.full(len(rows), np.mean(result.spread_score**2), np.float32)
        ones = np.ones((len(rows), 1), np.float32)
        self._inputs = _inverse_gram(rows["inputs"], ones[:, 0])
        self._signed = _inverse_gram(rows["signed"], mean_trust)
        self._units = _inverse_gram(np.hstack([result.units, ones]), ones[:, 0])
        self._spread = _inverse_gram(np.hstack([result.units, rows["inputs"]]), spread_trust)
        live = (result.units > 0).astype(np.float32)
        shares = (result.gates * result.mean_score[:, None] + weights["spread"] * result.spread_score[:, None]) * live
        self._targets = np.linalg.inv(shares.T @ shares / len(rows) + RIDGE / 100 * np.eye(live.shape[1], dtype="f4"))

    def solve(self, slopes: Weights) -> Weights:
        """The changes that would bring every output to its target."""
        gates = self._signed @ np.column_stack([slopes["gates"], slopes["mean_skip"]]) @ self._units
        spread = self._spread @ np.concatenate([slopes["spread"], slopes["spread_skip"]])
        return {
            "hidden": self._inputs @ slopes["hidden"] @ self._targets,
            "gates": gates[:, :-1],
            "mean_skip": gates[:, -1],
            "spread": spread[:-INPUTS],
            "spread_skip": spread[-INPUTS:],
        }


def fit(
    weights: Weights,
    rows: Rows,
    steps: int,
    rng: np.random.Generator,
    on_step: Callable[[Weights], object],
    pace: float = 1,
) -> Weights:
    """Take EM steps on batches of shuffled rows, with momentum and a step that shrinks to nothing."""

    def some(count: int) -> Rows:
        start = rng.integers(max(len(rows) - count, 1))
        return rows[start : start + count]

    velocity: dict[str, NDArray[np.floating]] = {name: np.zeros_like(array) for name, array in weights.items()}
    for step in range(steps):
        if step % REFRESH_EVERY == 0:
            m_step = MStep(weights, some(2 * BATCH_ROWS))
        batch = some(BATCH_ROWS)
        slopes = gradients(weights, batch, run(weights, batch))
        changes = m_step.solve(slopes)
        promised = sum(float((slopes[name] * changes[name]).sum()) for name in weights)
        caution = 1 / max(promised / TRUSTED_GAIN, 1) ** 0.5
        velocity = {name: MOMENTUM * velocity[name] + caution * changes[name] for name in weights}
        size = pace * STEP * min((step + 1) / 50, 1) * (1 - step / steps)
        weights = {name: np.asarray(old + size * (velocity[name] - DECAY * old), "f4") for name, old in weights.items()}
        on_step(weights)
    return _balanced(weights)


def _balanced(weights: Weights) -> Weights:
    """The same network with every unit's input weights of one length, so that the online steps suit each of them."""
    length = np.linalg.norm(weights["hidden"], axis=0) / 2
    scaled = {name: weights[name] * length for name in ("gates", "spread")}
    return weights | scaled | {"hidden": weights["hidden"] / length}
