"""The rows of a comparison, their means, and the differences between predictors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from rnnadpcm.compare.intervals import margin_of
from rnnadpcm.compare.listening.clips import Clip
from rnnadpcm.compare.metrics import mean_of
from rnnadpcm.runtime.arrays import Doubles

Figures = dict[str, float | None]
FIGURES = ("kbps", "snr_db", "segsnr_db", "prediction_gain_db")
DEFAULT_BITS = 2
REFERENCE = "lms18"
"""Differences are from the paper's rival or, without it, from the last predictor named."""


class Rate(NamedTuple):
    """How many bits the predictors may spend."""

    mode: Literal["bitrate", "bits", "quality"] = "bitrate"
    value: float | None = None
    """By default, the bit rate that gives each file DEFAULT_BITS a sample."""

    def __str__(self) -> str:
        if self.value is None:
            return f"{DEFAULT_BITS} bits a sample"
        return {"bitrate": "{:g} kbit/s", "bits": "fixed {:g} bits", "quality": "quality {:g}"}[self.mode].format(
            self.value
        )


class Detail(NamedTuple):
    """What a picture shows of a recording's loudest channel."""

    rate: int
    powers: Doubles
    """Of each segment of the original."""
    segments_db: Doubles
    start: int
    """The first frame of the excerpts, which lie around the loudest segment."""
    original: Doubles
    decoded: Doubles
    predicted: Doubles | None


class Row(NamedTuple):
    file: str
    model: str
    rate: Rate | None
    """None for another codec's output."""
    figures: Figures
    detail: Detail | None = None
    clip: Clip | None = None
    setting: str = ""
    """How we ran another codec, in words."""


class Mean(NamedTuple):
    model: str
    rate: Rate | None
    files: int
    figures: Figures
    margins: Figures
    """Half the width of each figure's confidence interval."""


def summarize(rows: Iterable[Row]) -> list[Mean]:
    """The mean over files of each figure that could be scored."""
    groups: dict[tuple[str, Rate | None], list[Figures]] = defaultdict(list)
    for row in rows:
        groups[row.model, row.rate].append(row.figures)
    means = []
    for (model, rate), group in groups.items():
        columns = {name: [figures[name] for figures in group] for name in group[0]}
        figures, margins = ({name: of(column) for name, column in columns.items()} for of in (mean_of, margin_of))
        means.append(Mean(model, rate, len(group), figures, margins))
    return means


def differences(rows: Sequence[Row]) -> tuple[str | None, list[Mean]]:
    """The reference predictor, and the mean over files of each other predictor's lead over it."""
    coded = [row for row in rows if row.rate]
    models = [row.model for row in coded]
    reference = REFERENCE if REFERENCE in models else next(reversed(models), None)
    bases = {(row.file, row.rate): row.figures for row in coded if row.model == reference}

    def lead(row: Row) -> Row:
        pairs = zip(row.figures.items(), bases[row.file, row.rate].values(), strict=True)
        figures = {name: None if own is None or base is None else own - base for (name, own), base in pairs}
        return row._replace(figures=figures)

    return reference, summarize(lead(row) for row in coded if row.model != reference)
