"""A comparison as one HTML file that needs nothing else. Every name passes through `_Page._text`."""

import html
import math
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from string import Template
from typing import IO

from rnnadpcm.compare.listening.clips import Clip, Excerpt
from rnnadpcm.compare.listening.spectrogram import COLOURS, RANGE_DB
from rnnadpcm.compare.reports import COLUMNS
from rnnadpcm.compare.results import Figures, Row
from rnnadpcm.compare.trials import Comparison, Outcome
from rnnadpcm.version import __version__

_NUMBER_KEYS = 9
_UNSHOWN = ("segsnr_db", "prediction_gain_db")
_NO_PEERS = "ffmpeg was not on the PATH when this page was made, so Opus and G.726 are missing."


def write_page(
    file: IO[bytes], outcomes: Sequence[Outcome], comparison: Comparison, printable: Callable[[str], str]
) -> None:
    file.write(_Page(comparison, printable).whole(outcomes).encode())


class _Page:
    def __init__(self, comparison: Comparison, printable: Callable[[str], str]) -> None:
        self._comparison, self._printable = comparison, printable

    def _text(self, text: str) -> str:
        return html.escape(self._printable(text))

    def whole(self, outcomes: Sequence[Outcome]) -> str:
        template, style, script = (
            files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
        )
        return Template(template).substitute(
            title=self._text(outcomes[0].file) if len(outcomes) == 1 else f"{len(outcomes)} recordings",
            style=style,
            script=script,
            names="".join(f"<option>{self._text(outcome.file)}</option>" for outcome in outcomes),
            recordings="\n".join(line for pair in enumerate(outcomes) for line in self._recording(*pair)),
            colours=", ".join(COLOURS),
            range_db=RANGE_DB,
            version=__version__,
        )

    def _recording(self, number: int, outcome: Outcome) -> Iterator[str]:
        excerpt = outcome.excerpt
        yield f"<section{' hidden' * (number > 0)}><h2>{self._text(outcome.file)}</h2>"
        if excerpt:
            yield f'<p class="quiet">{" ".join(_describe(excerpt))}</p>'
        notes = [*outcome.errors, *outcome.warnings, *[_NO_PEERS] * (not self._comparison.peers)]
        notes += ["There is no audio to play."] * (not excerpt)
        yield from (f'<p class="note">{self._text(note)}</p>' for note in notes)
        if excerpt:
            versions: list[tuple[str, str, Figures, Clip]] = [("Source", "The original.", {}, excerpt.source)]
            versions += [(*self._titles(row), row.figures, row.clip) for row in outcome.rows if row.clip]
            for place, version in enumerate(versions):
                yield self._version(number, place, excerpt, *version)
        yield "</section>"

    def _titles(self, row: Row) -> tuple[str, str]:
        """A version's name, and how it was made."""
        if row.rate is None:
            return row.model, row.setting or "Decoded by another program."
        comparison = self._comparison
        name = "rnnadpcm" if list(comparison.models) == ["rnn"] else f"rnnadpcm with {row.model}"
        return name, f"At {row.rate}, tune {comparison.tune}, effort {comparison.effort}."

    def _version(
        self, recording: int, place: int, excerpt: Excerpt, name: str, setting: str, figures: Figures, clip: Clip
    ) -> str:
        key = f"<kbd>{place + 1}</kbd>" * (place < _NUMBER_KEYS)
        ticks = "".join(f"<span>{excerpt.played_rate / part / 1000:.3g} kHz</span>" for part in (2, 4))
        return f"""<label class="version">
<input type="radio" name="recording{recording}"{" checked" * (place == 0)} data-flac="{b64encode(clip.flac).decode()}">
<span class="heading">{key}<b>{self._text(name)}</b><span class="figures">{"".join(_figures(figures))}</span></span>
<span class="quiet">{self._text(setting)}</span>
<span class="picture"><img alt="" draggable="false" src="data:image/png;base64,{b64encode(clip.png).decode()}">
<span class="ticks" aria-hidden="true">{ticks}</span></span></label>"""


def _figures(figures: Figures) -> Iterator[str]:
    for name, value in figures.items():
        if value is not None and name not in _UNSHOWN:
            heading, decimals = COLUMNS[name]
            forms = {"kbps": f"<b>{value:.1f}</b> kbit/s", "snr_db": f"SNR <b>{value:z.1f}</b> dB"}
            yield f"<span>{forms.get(name, f'{heading} <b>{value:.{decimals}f}</b>')}</span> "


def _describe(excerpt: Excerpt) -> Iterator[str]:
    """The recording, and each way in which what is played differs from it."""
    rate, channels = excerpt.rate, excerpt.all_channels
    yield f"{rate / 1000:g} kHz, {channels} channel{'s' * (channels > 1)}, {_clock(excerpt.all_frames / rate)}."
    if excerpt.frames < excerpt.all_frames:
        yield f"This is its loudest {excerpt.frames // rate} s, from {_clock(excerpt.start / rate)}."
    if len(excerpt.channels) < channels:
        yield f"Channels {' and '.join(map(str, excerpt.channels))}, the loudest, are played."
    if excerpt.frames * len(excerpt.channels) < excerpt.all_frames * channels:
        yield "The figures are for the whole file."
    if excerpt.played_rate != rate:
        yield f"It is played and drawn at {excerpt.played_rate / 1000:g} kHz."
    if excerpt.gain != 1:
        decibels = 20 * math.log10(excerpt.gain)
        yield f"Every version is played {abs(decibels):.0f} dB {'louder' if decibels > 0 else 'softer'}."


def _clock(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"
