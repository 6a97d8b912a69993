"""Pictures of a comparison. Importing this needs matplotlib."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from rnnadpcm.compare.learning import POINT_SAMPLES, RUN_SAMPLES, RUNS, Learning
from rnnadpcm.compare.metrics import segment_frames
from rnnadpcm.compare.results import Detail, Mean, Row, summarize
from rnnadpcm.runtime.arrays import Doubles

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Names are text, whatever dollar signs they hold.
    "text.usetex": False,
    "font.size": 9,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
}
COLOURS = {"rnn": "#0072b2", "paper": "#009e73", "lms18": "#d55e00", "rls18": "#cc79a7"}
_OTHER_COLOURS = ("#e69f00", "#56b4e9", "#7f7f7f", "#6a3d9a", "#8c564b", "#bcbd22")
_MOST_POINTS = 600
_SMOOTHED_SEGMENTS = 5
_LONGEST_NAME = 48
_UNIT_COLOURS = ("#e69f00", "#56b4e9", "#6a3d9a")
_POINTS_AN_OCTAVE = 2


def draw(
    rows: Sequence[Row],
    learning: Learning | None,
    file: IO[bytes],
    picture_format: str,
    printable: Callable[[str], str],
) -> None:
    """Learning, if that was measured; or one file in detail, if its rows have that; or else SNR against rate."""

    def shown(name: str) -> str:
        name = printable(name)
        return name if len(name) <= _LONGEST_NAME else "..." + name[-_LONGEST_NAME:]

    models = dict.fromkeys(row.model for row in rows)
    colours = {name: COLOURS.get(name, _OTHER_COLOURS[i % len(_OTHER_COLOURS)]) for i, name in enumerate(models)}
    # The font may lack a name's letters, which is no cause for alarm.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        if learning:
            figure = _learning(learning, colours, shown)
        elif details := [(row, row.detail) for row in rows if row.detail]:
            figure = _one_file(details, colours, shown)
        else:
            figure = _curves(summarize(rows), colours, shown)
        figure.savefig(file, format=picture_format, dpi=100)


def _one_file(rows: Sequence[tuple[Row, Detail]], colours: dict[str, str], shown: Callable[[str], str]) -> Figure:
    figure, (first_row, first) = Figure((9, 6.5)), rows[0]
    axes = figure.subplot_mosaic([["signal", "signal"], ["snr", "snr"], ["guess", "error"]], height_ratios=[1, 2, 2.2])
    segment_s = segment_frames(first.rate) / first.rate
    times, powers = _averaged(first.powers, 1, segment_s)
    axes["signal"].fill_between(times, -np.sqrt(powers), np.sqrt(powers), color="0.35", linewidth=0)
    axes["signal"].axvline(first.start / first.rate, color="black", linestyle=":")
    axes["signal"].set(title="Signal (RMS). The dotted line marks the excerpt below.", ylabel="full scale")
    axes["snr"].sharex(axes["signal"])
    axes["snr"].set(title="SNR over time", xlabel="s", ylabel="dB", xlim=(0, len(first.powers) * segment_s))
    excerpt_ms = np.arange(len(first.original)) * 1000 / first.rate
    axes["guess"].plot(excerpt_ms, first.original, color="0.8", linewidth=4)
    axes["guess"].set(title="Signal (grey) and predictions", xlabel="ms", ylabel="full scale")
    predicting = any(detail.predicted is not None for _, detail in rows)
    axes["error"].set(title="Prediction errors" if predicting else "Coding errors", xlabel="ms")
    if not predicting:
        axes["guess"].set_title("Signal (grey) and decoded signal")

    lines, labels = [], []
    for i, (row, detail) in enumerate(rows):
        style: dict[str, Any] = {"color": colours[row.model], "zorder": 2 + len(rows) - i}
        lines += axes["snr"].plot(*_averaged(detail.segments_db, _SMOOTHED_SEGMENTS, segment_s), **style)
        snr = row.figures["snr_db"]
        labels.append(shown(row.model) + ("" if snr is None else f", SNR {snr:.1f} dB"))
        if (guess := detail.predicted if predicting else detail.decoded) is not None:
            axes["guess"].plot(excerpt_ms, guess, linewidth=0.9, **style)
            axes["error"].plot(excerpt_ms, detail.original - guess, linewidth=0.9, **style)
    figure.suptitle(shown(first_row.file) + (f" at {first_row.rate}" if first_row.rate else ""))
    figure.legend(lines, labels, loc="outside lower center", ncols=4 if max(map(len, labels)) < 28 else 2)
    return figure


def _averaged(values: Doubles, least: int, segment_s: float) -> tuple[Doubles, Doubles]:
    """Times, and means of at least so many segments. NaN, for a pause, stays only where nothing else is."""
    size = max(least, len(values) // _MOST_POINTS)
    groups = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
    counts = np.isfinite(groups).sum(axis=1)
    means = np.nansum(groups, axis=1) / np.where(counts, counts, np.nan)
    return (np.arange(len(groups), dtype=np.float64) + 0.5) * size * segment_s, means


def _curves(means: Sequence[Mean], colours: dict[str, str], shown: Callable[[str], str]) -> Figure:
    figure = Figure((9, 4.5))
    curves: dict[tuple[str, bool], list[Mean]] = defaultdict(list)
    for mean in means:
        curves[mean.model, bool(mean.rate and mean.rate.mode == "bits")].append(mean)
    panels: list[Axes] = list(figure.subplots(1, 2, sharex=True))
    for axes, name, title in zip(panels, ("snr_db", "segsnr_db"), ("SNR", "Segmental SNR"), strict=True):
        axes.set(title=title, xlabel="kbit/s", ylabel="dB")
        for (model, fixed), curve in curves.items():
            points = np.array([[mean.figures["kbps"], mean.figures[name]] for mean in curve], float)
            points, colour = points[points[:, 0].argsort()], colours[model]
            if np.isnan(points[0, 0]):
                # Decoded audio does not tell its rate.
                axes.axhline(points[0, 1], color=colour, linestyle=":")
            else:
                axes.plot(*points.T, "s--" if fixed else "o-", color=colour, markersize=4)
    files = max(mean.files for mean in means)
    figure.suptitle(f"Mean of {files} files" if files > 1 else "One file")
    labels = [shown(model) + ", fixed rate" * fixed for model, fixed in curves]
    figure.legend(panels[0].lines, labels, loc="outside right center")
    return figure


def _learning(learning: Learning, colours: dict[str, str], shown: Callable[[str], str]) -> Figure:
    figure = Figure((9, 6.5))
    axes = figure.subplot_mosaic([["cold", "changed"], ["weights", "weights"]])
    change = "a change of speaker (the next file)" if learning.files > 1 else "a cut to another place in the file"
    axes["changed"].sharey(axes["cold"])
    axes["cold"].set(title="From a cold start", ylabel="prediction error over signal, dB")
    axes["changed"].set(title=f"After {change}")
    for name, curves in learning.curves.items():
        for panel, curve in ("cold", curves.cold), ("changed", curves.changed):
            axes[panel].semilogx(*_by_octaves(curve), color=colours[name])
            axes[panel].semilogx(*_by_octaves(curves.warm), ":", color=colours[name])
            axes[panel].set_xlabel("samples")
            axes[panel].xaxis.set_major_formatter(ScalarFormatter())

    times, weights = (np.arange(len(learning.output)) + 1) * POINT_SAMPLES, axes["weights"]
    for unit, colour in enumerate(_UNIT_COLOURS):
        weights.plot(times, learning.hidden[:, unit], color=colour, linewidth=0.7)
        weights.plot(times, learning.output[:, unit], color=colour, linewidth=2)
    weights.axvline(RUN_SAMPLES, color="black", linestyle="--", linewidth=0.8)
    title = "The 18 weights of paper in one run, with the change dashed. A colour is a unit; its output weight is bold."
    weights.set(title=title, xlabel="samples", ylabel="weight", xlim=(0, 2 * RUN_SAMPLES))
    figure.suptitle(f"Mean of {RUNS} runs at {learning.rate} Hz. Dotted: the same samples, reached without a break.")
    labels = [shown(name) for name in learning.curves]
    columns = 6 if max(map(len, labels)) < 16 else 2
    figure.legend(axes["cold"].lines[::2], labels, loc="outside lower center", ncols=columns)
    return figure


def _by_octaves(curve: Doubles) -> tuple[Doubles, Doubles]:
    """Times, and means over stretches that look equally long on a logarithmic axis."""
    count = round(_POINTS_AN_OCTAVE * np.log2(len(curve))) + 1
    edges = np.unique([0, *np.geomspace(1, len(curve), count).round().astype(int)])
    return (edges[:-1] + edges[1:]) * POINT_SAMPLES / 2, np.add.reduceat(curve, edges[:-1]) / np.diff(edges)
