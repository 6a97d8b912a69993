"""A comparison as a table, as JSON and as CSV."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wcwidth import wcswidth

from rnnadpcm.compare.intervals import CONFIDENCE
from rnnadpcm.compare.results import FIGURES, Figures, Mean, Row, differences, summarize
from rnnadpcm.compare.trials import Comparison
from rnnadpcm.version import __version__

TABLE_WIDTH = 80
COLUMNS = {
    "kbps": ("kbit/s", 2),
    "snr_db": ("SNR", 2),
    "segsnr_db": ("segSNR", 2),
    "prediction_gain_db": ("gain", 2),
    "pesq": ("PESQ", 2),
    "stoi": ("STOI", 3),
    "zimtohrli": ("Zimt.", 2),
    "visqol": ("ViSQOL", 2),
}
"""Each figure's heading and decimals."""
_CELL_WIDTH = 8
_NARROWEST_NAMES = 16
_FORMULA_OPENINGS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Report:
    comparison: Comparison
    rows: Sequence[Row]
    errors: Sequence[str]
    printable: Callable[[str], str]
    """Makes a name safe to show."""

    @property
    def _figures(self) -> list[str]:
        return [*FIGURES, *self.comparison.perceptual]

    def as_json(self) -> dict[str, Any]:
        comparison, (reference, leads) = self.comparison, differences(self.rows)
        settings = {
            "models": list(comparison.models),
            "rates": [str(rate) for rate in comparison.rates],
            "tune": comparison.tune,
            "effort": comparison.effort,
            "against": [rival.path for rival in comparison.rivals],
        }
        return {
            "version": __version__,
            "settings": settings,
            "files": [{"file": row.file} | _fields(row) for row in self.rows],
            "summary": [_fields(mean) | {"files": mean.files} for mean in summarize(self.rows)],
            "differences": [
                _fields(lead) | {"files": lead.files, "reference": reference} | _bounds(lead) for lead in leads
            ],
            "errors": list(self.errors),
        }

    def csv_lines(self) -> list[str]:
        """The rows of the files, then those of the means, which have no file and do have their leads."""
        text, document = io.StringIO(), self.as_json()
        settings = {"tune": self.comparison.tune, "effort": self.comparison.effort}
        columns = ["file", "model", "rate", *self._figures, "files", *settings, "version", "reference"]
        lead_columns = {f"lead_{name}{end}": name + end for name in self._figures for end in ("", "_low", "_high")}
        leads = {(lead["model"], lead["rate"]): lead for lead in document["differences"]}
        for mean in document["summary"]:
            if lead := leads.get((mean["model"], mean["rate"])):
                mean |= {"reference": lead["reference"]} | {column: lead[key] for column, key in lead_columns.items()}
        writer = csv.DictWriter(text, [*columns, *lead_columns], lineterminator="\n")
        writer.writeheader()
        for row in document["files"] + document["summary"]:
            row |= (settings if row["rate"] else {}) | {"version": __version__}
            writer.writerow({name: self._csv_cell(value) for name, value in row.items()})
        return text.getvalue().splitlines()

    def _csv_cell(self, value: object) -> object:
        if not isinstance(value, str):
            return f"{value:.4f}" if isinstance(value, float) else value
        # A spreadsheet would run such a name as a formula.
        return "'" * value.lstrip().startswith(_FORMULA_OPENINGS) + self.printable(value)

    def table_lines(self) -> Iterator[str]:
        comparison, files = self.comparison, len({row.file for row in self.rows})
        coding = f", tune {comparison.tune}, effort {comparison.effort}" if comparison.models else ""
        yield f"rnnadpcm {__version__}{coding}. SNRs and prediction gain are in dB."
        means, (reference, leads) = summarize(self.rows), differences(self.rows)
        for rate in dict.fromkeys(row.rate for row in self.rows):
            rows = [row for row in self.rows if row.rate == rate]
            lines: list[tuple[str, str, list[str]]] = [(str(rate or "against"), "model", self._headings())]
            for row, above in zip(rows, [None, *rows], strict=False):
                lines.append(
                    ("" if above and above.file == row.file else row.file, row.model, self._cells(row.figures))
                )
            sections = [(means if files > 1 else [], "mean of {0}", ""), (leads, "lead over {1}", "+")]
            for section, title, sign in sections:
                labels = [title.format(mean.files, reference) for mean in section if mean.rate == rate]
                for i, mean in enumerate(mean for mean in section if mean.rate == rate):
                    lines += [] if i else [("", "", [])]
                    label = "" if i and labels[i] == labels[i - 1] else labels[i]
                    lines.append((label, mean.model, self._cells(mean.figures, sign)))
                    if section is leads and mean.files > 1:
                        margins = [cell and f"+-{cell}" for cell in self._cells(mean.margins)]
                        lines.append((f"  {CONFIDENCE:.0%} interval", "", margins))
            yield ""
            yield from self._aligned(lines)

    def _headings(self) -> list[str]:
        return [COLUMNS[name][0] for name in self._figures]

    def _cells(self, figures: Figures, sign: str = "") -> list[str]:
        return ["" if value is None else f"{value:{sign}z.{COLUMNS[name][1]}f}" for name, value in figures.items()]

    def _aligned(self, lines: Sequence[tuple[str, str, list[str]]]) -> Iterator[str]:
        """Names give way to the figures, and lose their beginnings."""
        room = max(TABLE_WIDTH - _CELL_WIDTH * len(self._figures), 2 * _NARROWEST_NAMES) - 1
        files, models = [self.printable(line[0]) for line in lines], [self.printable(line[1]) for line in lines]
        model_width = min(
            max(map(wcswidth, models)), max(room // 2, room - max(map(wcswidth, files))), room - _NARROWEST_NAMES
        )
        file_width = min(max(map(wcswidth, files)) + 1, room - model_width)
        for file, model, (_, _, cells) in zip(files, models, lines, strict=True):
            figures = "".join(f" {cell}".rjust(_CELL_WIDTH) for cell in cells)
            yield f"{_fitted(file, file_width)} {_fitted(model, model_width)}{figures}".rstrip()


def _fields(row: Row | Mean) -> dict[str, Any]:
    return {"model": row.model, "rate": row.rate and str(row.rate), **row.figures}


def _bounds(mean: Mean) -> Figures:
    """The ends of each figure's confidence interval."""
    return {
        f"{name}_{end}": None if figure is None or margin is None else figure + sign * margin
        for (name, figure), margin in zip(mean.figures.items(), mean.margins.values(), strict=True)
        for end, sign in (("low", -1), ("high", 1))
    }


def _fitted(text: str, width: int) -> str:
    if wcswidth(text) > width:
        text = "..." + next(text[i:] for i in range(len(text) + 1) if wcswidth(text[i:]) <= width - 3)
    return text + " " * (width - wcswidth(text))
