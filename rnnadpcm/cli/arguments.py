"""Options that several commands share, and their parsing."""

import io
import logging
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import click

from rnnadpcm.audio.reading import RawFormat
from rnnadpcm.errors import AudioError, SettingsError
from rnnadpcm.format.container import check_layout
from rnnadpcm.format.pcm import parse_encoding
from rnnadpcm.system.inputs import File, file_errors, open_input
from rnnadpcm.system.syncing import sync_file

_F = TypeVar("_F", bound=Callable[..., Any])

PIPE = "-"


@dataclass(frozen=True)
class Request:
    """The arguments that say which files, and how to go about them."""

    paths: Sequence[str]
    files_from: str | None
    shard: tuple[int, int] | None
    scheduler: str | None
    jobs: int | None
    as_json: bool
    quiet: bool
    output: str | None = None
    force: bool = False
    audio_only: bool = False
    also_read: Sequence[str] = ()
    """Files besides the inputs that no output may replace."""

    def __post_init__(self) -> None:
        if "" in (*self.paths, self.output):
            raise click.UsageError("a file name is empty")


def stacked(*decorators: Callable[[_F], _F]) -> Callable[[_F], _F]:
    """Several options as one decorator."""

    def decorate(function: _F) -> _F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


@contextmanager
def usage_errors() -> Iterator[None]:
    """Settings that are wrong for any audio are a mistake in the command line, with exit status 2."""
    try:
        yield
    except SettingsError as error:
        raise click.UsageError(str(error)) from error


def input_file(name: str) -> File:
    return standard_input() if name == PIPE else name


def standard_input() -> IO[bytes]:
    if sys.stdin is None or sys.stdin.isatty():
        raise click.UsageError("stdin is not a pipe or a file; name an input")
    # Unbuffered: a thread that waits on an idle pipe must hold no lock when Python exits.
    file = io.FileIO(sys.stdin.fileno(), closefd=False)
    file.name = "<stdin>"
    return file


@contextmanager
def output_file(name: str | None) -> Iterator[File | None]:
    if name != PIPE:
        yield name
        return
    if sys.stdout is None or sys.stdout.isatty():
        raise click.UsageError("binary data is not written to a terminal; name an output, or pipe it")
    with io.FileIO(sys.stdout.fileno(), "w", closefd=False) as file:
        file.name = "<stdout>"
        yield file
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            with file_errors(file.name):
                sync_file(file.fileno())


def listed_names(listing: str | None) -> list[str]:
    """The names in a file: one a line, or ended by NUL as from find -print0."""
    if listing is None:
        return []
    with open_input(input_file(listing)) as source:
        text = b"".join(source.pieces())
    return [os.fsdecode(name) for name in (text.split(b"\0") if b"\0" in text else text.splitlines()) if name]


def raw_format(raw: str | None, rate: int | None, channels: int | None) -> RawFormat | None:
    """What the options of `raw_input` describe."""
    if raw is None and rate is None and channels is None:
        return None
    if raw is None:
        raise click.UsageError("--rate and --channels describe --raw input; audio is never resampled or mixed")
    if rate is None:
        raise click.UsageError("--raw needs --rate")
    channels = 1 if channels is None else channels
    try:
        check_layout(rate, channels)
        return RawFormat(parse_encoding(raw), rate, channels)
    except (AudioError, SettingsError) as error:
        raise click.UsageError(str(error)) from error


def _quieten(context: click.Context, parameter: click.Parameter, quiet: bool) -> bool:
    if quiet:
        logging.getLogger("rnnadpcm").setLevel(logging.WARNING)
    return quiet


def _parse_shard(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    parts = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not parts or int(parts[1]) >= int(parts[2]):
        raise click.BadParameter(f"{text} is not I/N with I from 0 to N-1")
    return int(parts[1]), int(parts[2])


quiet = click.option("-q", "--quiet", is_flag=True, callback=_quieten, help="Print only warnings and errors.")
jobs = click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Use N cores.  [default: all]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each file on stdout.")
files_from = click.option("--files-from", metavar="LIST", help="Read more inputs from the file LIST, one name a line.")
shard = click.option(
    "--shard", metavar="I/N", callback=_parse_shard, help="Split the files into N shares, and do share I (0 to N-1)."
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at ADDRESS.")
many_files = stacked(files_from, shard, scheduler, jobs, as_json, quiet)
raw_input = stacked(
    click.option(
        "--raw",
        metavar="FORMAT",
        help="How samples are stored: s16le, s16be, s24le, s32le, f32le, u8, mulaw, alaw and so on. Needs --rate.",
    ),
    click.option("--rate", type=int, metavar="HZ", help="The sample rate of --raw input."),
    click.option("--channels", type=int, metavar="N", help="How many channels --raw input has.  [default: 1]"),
)
outputs = stacked(
    click.option("-o", "--output", metavar="DIR", help="Write into this folder, and take every argument as an input."),
    click.option("-f", "--force", is_flag=True, help="Replace outputs that exist."),
    click.option("--audio-only", is_flag=True, help="In folders and tars, leave out transcripts and other such files."),
)
