"""The README's picture: each judge's score against the bit rate."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from benchmarks.judges import Scores
from benchmarks.scoring import OPINIONS, means

OURS, OPUS, DEFAULT = "rnnadpcm", "libopus", "default"
Curves = dict[str, list[tuple[str, str, Scores]]]
"""For each set of speech, the codec, the setting and the scores of each point."""
STYLES = {
    OURS: {"color": "#0b5fa5", "marker": "o", "linewidth": 2.2, "zorder": 3},
    OPUS: {"color": "#e07b00", "marker": "s"},
    "G.726": {"color": "#777777", "marker": "^"},
    "G.722": {"color": "#777777", "marker": "D", "linestyle": ""},
}
RING = {"marker": "o", "markersize": 11, "markerfacecolor": "none", "color": "#0b5fa5", "linestyle": "", "zorder": 4}
TICKS_KBPS = 4, 6, 8, 12, 16, 24, 32, 48, 64
SCORE_RANGE = 2.9, 5.05


def draw(curves: Curves, path: Path) -> None:
    figure = Figure(figsize=(9.6, 4.8), layout="constrained")
    grid, legend = figure.subplots(len(curves), len(OPINIONS), sharey=True), {}
    for row, (name, points) in zip(grid, curves.items(), strict=True):
        for axes, judge in zip(row, OPINIONS, strict=True):
            for family, style in STYLES.items():
                if line := sorted((s.kbps, means(s)[judge]) for codec, _, s in points if codec == family):
                    (legend[family],) = axes.plot(*zip(*line, strict=True), markersize=4, **style)
            default = next(scores for _, setting, scores in points if setting == DEFAULT)
            (legend["our default"],) = axes.plot(default.kbps, means(default)[judge], **RING)
            axes.set(xscale="log", ylim=SCORE_RANGE)
            low, high = axes.get_xlim()
            ticks = [kbps for kbps in TICKS_KBPS if low <= kbps <= high]
            axes.set_xticks(ticks, map(str, ticks))
            axes.xaxis.set_minor_locator(NullLocator())
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25)
        row[0].set_ylabel(f"Score on {name} speech")
    for top, bottom, judge in zip(grid[0], grid[-1], OPINIONS, strict=True):
        top.set_title(f"{judge} ({'never tuned to' if judge == 'ViSQOL' else 'tuned to'})", fontsize=11)
        bottom.set_xlabel("kbit/s")
    labels = [OURS, "our default", *list(STYLES)[1:]]
    figure.legend([legend[label] for label in labels], labels, loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, dpi=100)
