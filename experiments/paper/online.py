"""The paper's network in NumPy, many runs at once, with any number of tangents and three ways to learn.

The codec's kernel is fixed at 13 tangents and EM. The tests hold it to `em_step` here.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.model import choose_model
from rnnadpcm.runtime.arrays import Floats

UNITS, FED_BACK, PAST_SAMPLES = 3, 2, 3
INPUTS = FED_BACK + PAST_SAMPLES
WEIGHTS = UNITS * INPUTS + UNITS
LIMIT = 16
PAPER = choose_model("paper", 8000).parameters
REACH = 6 * float(PAPER["spacing"])
"""The outermost tangent's point, for any number of them."""

Constants = Mapping[str, Floats | float]
"""Named as in the model. An array gives each run its own value."""


def sigmoid(v: Floats) -> tuple[Floats, Floats]:
    """Its height and its slope."""
    shrink: Floats = np.reciprocal(np.sqrt(1 + v * v), dtype=np.float32)
    return v * shrink, shrink * shrink * shrink


def mixture(v: Floats, tangents: int | None, target: Floats | None = None) -> tuple[Floats, Floats]:
    """The units' outputs (eq. 6) and slopes, under the weights of eq. 19. Without tangents, the exact sigmoid."""
    if tangents is None:
        return sigmoid(v)
    spacing = 2 * REACH / max(tangents - 1, 1)
    points = (np.arange(tangents, dtype=np.float32) - (tangents - 1) / 2)[:, None, None] * spacing
    heights, slopes = sigmoid(points)
    experts = heights + slopes * (v - points)  # Eq. 3.
    exponents = PAPER["focus"] * np.square((np.clip(v, -REACH, REACH) - points) / spacing)
    if target is not None:
        exponents += np.minimum(PAPER["sharpness"] * np.square(target - experts), 16)
    weights = (1 + exponents / 16) ** -16  # The stream's stand-in for exp.
    weights /= weights.sum(axis=0)
    return (weights * experts).sum(axis=0), (weights * slopes).sum(axis=0)


class Network:
    """Arrays have one run at each index of their last axis."""

    def __init__(self, hidden: Floats, output: Floats, constants: Constants, tangents: int | None) -> None:
        self.hidden, self.output, self.tangents = hidden.copy(), output.copy(), tangents
        self.constants = {**PAPER, **constants}
        self.sensitivities = np.zeros((FED_BACK, WEIGHTS, output.shape[-1]), np.float32)
        """RTRL's memory: how the fed-back outputs, on the samples' scale, move with each weight."""


class Moment(NamedTuple):
    """One prediction, and what it should have been, on the sigmoid's scale."""

    full_scale: Floats
    inputs: Floats
    sums: Floats
    units: Floats
    slopes: Floats
    guess: Floats
    desired: Floats
    damping: Floats


def em_step(net: Network, now: Moment) -> None:
    share = net.output / (net.constants["ridge"] + np.square(net.output).sum(axis=0))
    targets = now.units + share * (now.desired - now.guess)  # Eq. 16.
    miss = now.desired - (net.output * targets).sum(axis=0)
    net.output += (
        net.constants["output_rate"] * miss * targets / (now.damping + np.square(targets).sum(axis=0))
    )  # Eq. 21.
    units, slopes = mixture(now.sums, net.tangents, targets)
    energies = now.damping + np.square(slopes) * np.square(now.inputs).sum(axis=0)
    net.hidden += (net.constants["hidden_rate"] * (targets - units) * slopes / energies)[
        :, None
    ] * now.inputs  # Eq. 23.


def output_gradient(net: Network, now: Moment) -> Floats:
    """How the output moves with each weight, directly and through all earlier outputs. It advances RTRL's memory."""
    gains = net.output * now.slopes
    direct = np.concatenate([(gains[:, None] * now.inputs).reshape(UNITS * INPUTS, -1), now.units])
    feedback = (gains[:, None] * net.hidden[:, :FED_BACK]).sum(axis=0) / now.full_scale
    gradient: Floats = np.clip(direct + (feedback[:, None] * net.sensitivities).sum(axis=0), -LIMIT, LIMIT)
    net.sensitivities = np.stack([gradient * now.full_scale, *net.sensitivities[:-1]])
    return gradient


def _descend(net: Network, changes: Floats) -> None:
    net.hidden += net.constants["hidden_rate"] * changes[:-UNITS].reshape(net.hidden.shape)
    net.output += net.constants["output_rate"] * changes[-UNITS:]


def rtrl_step(net: Network, now: Moment) -> None:
    """Real-time recurrent learning: gradient descent on each squared error."""
    _descend(net, output_gradient(net, now) * (now.desired - now.guess))


def normalized_rtrl_step(net: Network, now: Moment) -> None:
    """The same, with the step normalised as EM's are."""
    gradient = output_gradient(net, now)
    _descend(net, gradient * ((now.desired - now.guess) / (now.damping + np.square(gradient).sum(axis=0))))


Learner = Callable[[Network, Moment], None]


def predict(net: Network, learn: Learner, samples: Floats, lead_in: int = 0, scales: Floats | None = None) -> Floats:
    """Predict each of the samples, shaped (time, runs) and on the 16-bit scale, and then learn from it.

    The first `lead_in` only fill the history. `scales` are the codec's estimates of the error, which add damping.
    """
    constants, means = net.constants, np.empty_like(samples)
    history, level = np.zeros((INPUTS, samples.shape[1]), np.float32), np.full(samples.shape[1], 10000, np.float32)
    for t, sample in enumerate(samples):
        full_scale = np.multiply(np.sqrt(level), constants["headroom"], dtype=np.float32)
        inputs, desired = _limited(history / full_scale), _limited(sample / full_scale)
        sums = _limited((net.hidden * inputs).sum(axis=1))
        units, slopes = mixture(sums, net.tangents)
        guess = _limited((net.output * units).sum(axis=0))  # Eq. 1.
        noise = 0 if scales is None else constants["noise_damping"] * np.square(scales[t] / full_scale)
        damping = np.asarray(constants["damping"] + noise, np.float32)
        if t >= lead_in:
            learn(net, Moment(full_scale, inputs, sums, units, slopes, guess, desired, damping))
        net.hidden, net.output = _limited(net.hidden), _limited(net.output)
        means[t] = np.clip(guess * full_scale, -32768, 32768)
        history = np.stack([means[t], history[0], sample, *history[FED_BACK:-1]])
        level += constants["level_rate"] * (sample * sample + 1 - level)
    return means


def _limited(values: NDArray[np.floating]) -> Floats:
    return np.asarray(np.clip(values, -LIMIT, LIMIT), np.float32)
