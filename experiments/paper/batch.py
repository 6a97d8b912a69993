"""Batch EM against gradient methods, on the network of `rnn`. All get the same rows, batches, start and schedule."""

import copy
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple
from unittest import mock

import numpy as np

from experiments.paper import kfac
from rnnadpcm.format.block import BLOCK_FRAMES
from rnnadpcm.format.model import choose_model
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.training import em
from rnnadpcm.training.em import Rows, Weights
from rnnadpcm.training.rows import gather

ROWS = 200_000
GOAL_STEPS = 200
"""A method has converged when its loss is as low as EM's after this many steps."""
WARM_UP_STEPS = 50

DAMPINGS = (0.001, 0.01, 0.1, 0.3)
PRECONDITIONED = ("EM", "K-FAC")
"""These also get the best of the DAMPINGS for their Gram matrices."""

Trainer = Callable[..., Weights]
"""From starting weights, rows, a number of steps and their size."""


def _em(
    weights: Weights, rows: Rows, steps: int, size: float, solver: object = em.MStep, damping: float = em.DAMPING
) -> Weights:
    # Its own constants suit long training. Here, as for the others, they are tuned and weight decay is off.
    with mock.patch.multiple(em, STEP=size, DECAY=0, DAMPING=damping, MStep=solver):
        return em.fit(weights, rows, steps, np.random.default_rng(0), lambda _: None)


def _descend(weights: Weights, rows: Rows, steps: int, size: float, adam: bool = False) -> Weights:
    """Gradient descent with momentum, or Adam, which also divides by each slope's running size."""
    rng, weights = np.random.default_rng(0), copy.deepcopy(weights)
    velocities, powers = ({name: np.zeros_like(array) for name, array in weights.items()} for _ in range(2))
    for step in range(steps):
        batch = rows[rng.integers(max(len(rows) - em.BATCH_ROWS, 1)) :][: em.BATCH_ROWS]
        rate = size * min((step + 1) / WARM_UP_STEPS, 1) * (1 - step / steps)
        for name, slope in em.gradients(weights, batch, em.run(weights, batch)).items():
            change = velocities[name] = em.MOMENTUM * velocities[name] + slope
            if adam:
                powers[name] += max(0.01, 1 / (step + 1)) * (slope * slope - powers[name])
                change = change * (1 - em.MOMENTUM) / (np.sqrt(powers[name]) + 1e-8)
            weights[name] += rate * change
    return weights


TRAINERS: dict[str, tuple[Trainer, float]] = {
    "EM": (_em, 0.02),
    "K-FAC": (partial(_em, solver=kfac.Preconditioner, damping=0.1), 0.02),
    "gradient descent": (_descend, 0.1),
    "Adam": (partial(_descend, adam=True), 0.02),
}
"""Each with the step size from which its tuning starts."""


class Training(NamedTuple):
    steps: int
    seconds: float
    saved_bits: float
    """A row, against the starting network."""
    step_size: float


class Course(NamedTuple):
    trainings: list[Training]

    def cost_of(self, saved_bits: float) -> tuple[float, float] | None:
        """The steps and seconds that reach a loss, interpolated between the trainings on either side of it."""
        steps, seconds, saved, _ = np.transpose(self.trainings)
        if saved.max() < saved_bits:
            return None
        place = np.interp(saved_bits, np.maximum.accumulate(saved), np.log(steps))
        return float(np.exp(place)), float(np.exp(np.interp(place, np.log(steps), np.log(seconds))))


def gather_rows(speech: Sequence[tuple[Floats, int]], rng: np.random.Generator) -> Rows:
    pieces = [(samples[:BLOCK_FRAMES], rate) for samples, rate in speech]
    share = ROWS / sum(len(piece) for piece, _ in pieces)
    rows = np.concatenate([gather(piece, rate, choose_model("rnn", rate), share, rng) for piece, rate in pieces])
    return rows[rng.permutation(len(rows))]


def race(rows: Rows, rng: np.random.Generator) -> dict[str, Course]:
    """Each number of steps is a training of its own, since the step size falls to nothing by its end."""
    start = em.random_weights(rng)

    def loss(weights: Weights) -> float:
        return float(np.nan_to_num(em.run(weights, rows).bits.mean(), nan=np.inf))

    def train(trainer: Trainer, steps: int, size: float) -> Training:
        began = time.process_time()
        with np.errstate(all="ignore"):  # Too large a step diverges.
            weights = trainer(start, rows, steps, size)
            return Training(steps, time.process_time() - began, untrained - loss(weights), size)

    def tuned(trainer: Trainer, steps: int, size: float) -> Training:
        """Double or halve the steps' size until neither helps."""
        tried: dict[float, Training] = {}
        while untried := {size / 2, size, size * 2} - tried.keys():
            tried |= {each: train(trainer, steps, each) for each in untried}
            size = max(tried, key=lambda each: (tried[each].saved_bits, -each))
        return tried[size]

    def course(name: str, trainer: Trainer, size: float) -> Course:
        if name in PRECONDITIONED:
            damped = [partial(trainer, damping=damping) for damping in DAMPINGS]
            trainer = max(damped, key=lambda each: tuned(each, GOAL_STEPS, size).saved_bits)
        trainings = [tuned(trainer, GOAL_STEPS // 2, size)]
        while trainings[-1].steps < (3200 if name == "gradient descent" else 800):
            trainings.append(tuned(trainer, 2 * trainings[-1].steps, trainings[-1].step_size))
        return Course(trainings)

    untrained = loss(start)
    return {name: course(name, *given) for name, given in TRAINERS.items()}
