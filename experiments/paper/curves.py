"""Learning curves of the paper's network (its Fig. 4): EM with several numbers of tangents, and RTRL."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from experiments.paper import online
from experiments.paper.online import INPUTS, UNITS, Constants, Learner, Network
from rnnadpcm.runtime.arrays import Floats

RUNS = 40
RUN_SAMPLES = 1500
LEAD_IN = 150
"""Samples before a run, which set the input's level and are not learned from."""
POWER_SAMPLES = 161
SMOOTHED_SAMPLES = 15
CONVERGED_DB = 1
"""A curve has converged when it first comes this near to that of a network that was trained beforehand."""


class Method(NamedTuple):
    learn: Learner
    tangents: int | None
    grid: Mapping[str, Sequence[float]]
    """The constants to try, in every combination."""


def _ladder(first: float, count: int, octaves: float = 1) -> list[float]:
    return [first * 2 ** (octaves * i) for i in range(count)]


_PLAIN_GRID = {"hidden_rate": _ladder(1, 15, 1 / 2), "output_rate": _ladder(1 / 32, 12, 1 / 2)}
_NORMALIZED_GRID = {
    "hidden_rate": _ladder(1 / 8, 5),
    "output_rate": _ladder(1 / 8, 6),
    "damping": _ladder(2**-13, 6, 2),
}
METHODS = {
    "EM": Method(online.em_step, 13, _NORMALIZED_GRID),
    "RTRL": Method(online.rtrl_step, None, _PLAIN_GRID),
    "normalised RTRL": Method(online.normalized_rtrl_step, None, _NORMALIZED_GRID),
}
"""Each gets 180 tries."""


class Runs(NamedTuple):
    """Stretches of speech, shaped (time, runs), and random starting weights for each."""

    samples: Floats
    hidden: Floats
    output: Floats

    def repeated(self, times: int) -> "Runs":
        return Runs(*(np.tile(array, times) for array in self))


def draw_runs(speech: Sequence[Floats], start_size: float, rng: np.random.Generator) -> Runs:
    """Stretches that begin in speech and not in a pause, from each file in turn."""
    stretches = []
    for index in np.resize(rng.permutation(len(speech)), RUNS):
        samples = speech[int(index)]
        powers = _smoothed(np.square(samples), POWER_SAMPLES)[LEAD_IN : len(samples) - RUN_SAMPLES]
        start = rng.choice(np.flatnonzero(powers >= powers.mean() / 4))
        stretches.append(samples[start : start + LEAD_IN + RUN_SAMPLES])
    hidden, output = (rng.uniform(-start_size, start_size, (*shape, RUNS)) for shape in ((UNITS, INPUTS), (UNITS,)))
    return Runs(np.array(stretches, np.float32).T, hidden.astype(np.float32), output.astype(np.float32))


def _smoothed(values: Floats, width: int) -> Floats:
    """Centred means along the first axis."""
    padded = np.pad(values, [(width // 2, width // 2)] + [(0, 0)] * (values.ndim - 1), "reflect")
    means: Floats = sliding_window_view(padded, width, axis=0).mean(axis=-1)
    return means


def curves_db(runs: Runs, learn: Learner, constants: Constants, tangents: int | None, passes: int = 1) -> Floats:
    """The last pass's squared error over the local power of the speech, as the mean in dB of each RUNS runs."""
    network = Network(runs.hidden, runs.output, constants, tangents)
    for _ in range(passes):
        means = online.predict(network, learn, runs.samples, LEAD_IN)
    powers = _smoothed(np.square(runs.samples[:, :RUNS]), POWER_SAMPLES)[LEAD_IN:] + 1
    errors = _smoothed(np.square(runs.samples - means)[LEAD_IN:], SMOOTHED_SAMPLES).reshape(RUN_SAMPLES, -1, RUNS) + 1
    curves: Floats = 10 * np.log10(errors / powers[:, None]).mean(axis=2).T
    return curves


def excess_db(curve: Floats, trained: Floats) -> Floats:
    """At each sample t, the mean excess from t to 1.5 t: one lucky moment is not convergence."""
    sums, starts = np.cumsum([0, *(curve - trained)]), np.arange(len(curve) * 2 // 3)
    stops = starts * 3 // 2 + 1
    return np.asarray((sums[stops] - sums[starts]) / (stops - starts), np.float32)


def samples_to_converge(curve: Floats, trained: Floats) -> int | None:
    near = np.flatnonzero(excess_db(curve, trained) <= CONVERGED_DB)
    return int(near[0]) + 1 if len(near) else None


class Result(NamedTuple):
    constants: dict[str, float]
    curve: Floats
    samples: int | None
    """Until it converged, if it did."""


class Race:
    """Each method is tuned on one set of runs, and measured on another."""

    def __init__(self, speech: Sequence[Floats], start_size: float, rng: np.random.Generator) -> None:
        tuning, self._runs = (draw_runs(speech, start_size, rng) for _ in range(2))
        self.tuned = {name: _tune(method, tuning) for name, method in METHODS.items()}
        self.trained = curves_db(self._runs, online.em_step, self.tuned["EM"], METHODS["EM"].tangents, passes=3)[0]

    def run(self, learn: Learner, constants: dict[str, float], tangents: int | None) -> Result:
        curve = curves_db(self._runs, learn, constants, tangents)[0]
        return Result(constants, curve, samples_to_converge(curve, self.trained))

    def results(self) -> dict[str, Result]:
        return {name: self.run(method.learn, self.tuned[name], method.tangents) for name, method in METHODS.items()}


def _tune(method: Method, runs: Runs) -> dict[str, float]:
    """The constants with the least mean error over whole runs, which rewards both speed and a steady end."""
    tries = np.array(list(itertools.product(*method.grid.values())), np.float32)
    errors: list[float] = []
    for some in np.array_split(tries, 6):  # Few enough at once to stay in the CPU's cache.
        constants = dict(zip(method.grid, some.repeat(RUNS, axis=0).T, strict=True))
        errors.extend(curves_db(runs.repeated(len(some)), method.learn, constants, method.tangents).mean(axis=1))
    return dict(zip(method.grid, tries[np.argmin(errors)].tolist(), strict=True))
