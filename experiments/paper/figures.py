"""The paper's four figures, and one of batch training."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from experiments.paper.batch import Course
from experiments.paper.curves import CONVERGED_DB, excess_db
from rnnadpcm.compare.plots import COLOURS, STYLE
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.system.outputs import open_output

_styled = matplotlib.rc_context(STYLE)


def _save(figure: Figure, path: Path) -> None:
    with open_output(path, overwrite=True) as output:
        figure.savefig(output.file, format="png", dpi=90)


@_styled
def predictions(original: Floats, predicted: Mapping[str, Floats], rate: int, folder: Path) -> None:
    """Fig. 1 to 3."""
    times = np.arange(len(original)) * 1000 / rate
    for number, name, title in (1, "paper", "the network's"), (2, "lms18", "the linear"):
        figure = Figure((9, 2.6))
        axes = figure.subplots()
        axes.plot(times, original, color="0.3", label="speech")
        axes.plot(times, predicted[name], "--", color=COLOURS[name], label=name)
        axes.set(title=f"Speech and {title} prediction", xlabel="ms", ylabel="full scale", xlim=times[[0, -1]])
        figure.legend(loc="outside right center")
        _save(figure, folder / f"paper-{number}.png")

    figure = Figure((9, 4))
    for axes, (name, guess) in zip(
        figure.subplots(len(predicted), sharex=True, sharey=True), predicted.items(), strict=True
    ):
        errors = np.square(original - guess)
        axes.plot(times, errors, color=COLOURS[name])
        axes.set(title=f"Squared error of {name}, mean {errors.mean():.2g}", xlim=times[[0, -1]])
    axes.set_xlabel("ms")
    _save(figure, folder / "paper-3.png")


@_styled
def learning_curves(panels: Mapping[str, Mapping[str, Floats]], trained: Floats, folder: Path) -> None:
    """Fig. 4."""
    figure = Figure((9, 3.6))
    for axes, (title, curves) in zip(figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True):
        for name, curve in curves.items():
            excess = excess_db(curve, trained)
            axes.semilogx(np.arange(len(excess)) + 1, excess, "--" if "exact" in name else "-", label=name)
        axes.axhline(CONVERGED_DB, color="0.5", linestyle=":")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.set(title=title, xlabel="samples", ylabel="dB over a trained network", xmargin=0)
        axes.label_outer()
        axes.legend(loc="lower left")
    _save(figure, folder / "paper-4.png")


@_styled
def batch_training(courses: Mapping[str, Course], goal: float, folder: Path) -> None:
    figure = Figure((9, 3.2))
    for column, (axes, unit) in enumerate(
        zip(figure.subplots(1, 2, sharey=True), ("steps", "CPU seconds"), strict=True)
    ):
        for name, course in courses.items():
            points = np.array(course.trainings)
            axes.semilogx(points[:, column], points[:, 2], "o-", label=name, markersize=4)
        axes.axhline(goal, color="0.5", linestyle=":", label="the goal")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.set(xlabel=unit, ylabel="bits saved a sample")
        axes.label_outer()
    axes.legend()
    figure.suptitle("Batch training of rnn's network")
    _save(figure, folder / "paper-batch.png")
