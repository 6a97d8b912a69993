"""Lines for people on stderr, lines of results on stdout, and the progress bar."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from time import monotonic
from typing import TYPE_CHECKING, NoReturn

import click

from rnnadpcm.errors import Error, Remedy

if TYPE_CHECKING:
    from tqdm import tqdm

    from rnnadpcm.system.threads import Progress

_ADVICE: dict[Remedy, str] = {
    "overwrite": "use -f to replace it",
    "raw": "for headerless audio give --raw, --rate and --channels",
    "strip": "--strip leaves it out, and --lossless keeps it",
    "salvage": "decode --salvage recovers what is intact",
    "original": "decode --format original gives the stored file as it is",
    "several inputs": "to take several files use -o",
}
_BAR_DELAY_S = 0.5
_bars: list["tqdm[NoReturn]"] = []


def printable(text: str) -> str:
    """Names and tags may hold anything. A terminal gets their control characters as escapes."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def say(line: str, *, err: bool = True) -> None:
    # Work goes on without a terminal, as after a hang-up.
    with suppress(OSError) if err else nullcontext():
        for bar in _bars:
            bar.clear()
        click.echo(printable(line), err=err)


def warning(line: str) -> None:
    say(f"warning: {line}")


def error(cause: Error | str) -> None:
    say(f"error: {explain(cause)}")


def explain(cause: Error | str) -> str:
    """An error's message, with the options that would get past it."""
    return f"{cause}; {_ADVICE[cause.remedy]}" if isinstance(cause, Error) and cause.remedy else str(cause)


def json_line(row: Mapping[str, object]) -> None:
    import json

    say(json.dumps(row), err=False)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.2f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (warning if record.levelno >= logging.WARNING else say)(record.getMessage())


@contextmanager
def progress_bar(*, quiet: bool, unit: str | None = None) -> Iterator["Progress | None"]:
    """A bar on a terminal, once the work has proved long. Without `unit` it shows only the share that is done."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    started = monotonic()

    def show(done: float, total: float | None) -> None:
        if not _bars and monotonic() - started > _BAR_DELAY_S:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # No thread of its own: workers may be forked later.
            layout = None if unit else "{l_bar}{bar}| {elapsed}<{remaining}"
            _bars.append(
                tqdm(total=total, initial=done, unit=unit or "", unit_scale=True, bar_format=layout, leave=False)
            )
        for bar in _bars:
            bar.update(min(done, total or done) - bar.n)

    try:
        yield show
    finally:
        while _bars:
            _bars.pop().close()
