"""rnnadpcm info"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import click

from rnnadpcm.api import arrays
from rnnadpcm.audio.metadata.model import tag_pairs
from rnnadpcm.cli import arguments, messages
from rnnadpcm.cli.recordings import tell_of_recordings
from rnnadpcm.corpus.actions import choose
from rnnadpcm.corpus.naming import is_tar
from rnnadpcm.corpus.plan import Selection, plan
from rnnadpcm.errors import Error
from rnnadpcm.measures import kbps
from rnnadpcm.system.inputs import File, name_of, open_input

_MODES = {
    "quality": "quality {value:g} (lossy), tune {tune}, effort {effort}",
    "bitrate": "bitrate {value:g} kbit/s (lossy), tune {tune}, effort {effort}",
    "snr": "snr {value:g} dB (lossy), tune {tune}, effort {effort}",
    "bits": "bits {value:g} (lossy), effort {effort}",
    "max_error": "max-error {value:.0f}",
    "lossless": "lossless",
}


@click.command("info", short_help="Show what streams hold.")
@click.argument("paths", nargs=-1, metavar="INPUT...")
@arguments.files_from
@arguments.as_json
def command(paths: Sequence[str], files_from: str | None, as_json: bool) -> None:
    """Show the length, sample rate, mode, size and tags of streams, or of folders or tars of them.

    It is quick because it decodes nothing. To check for damage, use rnnadpcm test.

    \b
    Examples:
      rnnadpcm info talk.rna
      rnnadpcm info --json archive/
    """
    if not paths and files_from is None:
        raise click.UsageError("name a file or a folder")
    for path in paths:
        if not os.path.lexists(path):
            tell_of_recordings(path)
    streams, failures, seconds, size = 0, 0, 0.0, 0
    for name, found in _describe([*paths, *arguments.listed_names(files_from)]):
        if isinstance(found, str):
            failures += 1
            messages.error(found)
        else:
            streams, seconds, size = streams + 1, seconds + found.duration, size + found.bytes
        if as_json:
            messages.json_line({"file": name} | ({"error": found} if isinstance(found, str) else asdict(found)))
        elif not isinstance(found, str):
            _show(name, found)
    if not streams and not failures:
        raise Error(f"{' '.join(paths) or files_from}: no streams were found")
    if streams > 1 and not as_json:
        total = f"{messages.duration(seconds)} of audio in {size:,} bytes, {kbps(size, seconds):.2f} kbit/s"
        messages.say(f"{streams:,} streams: {total}", err=False)
    if failures:
        raise click.exceptions.Exit(1)


def _describe(inputs: Sequence[str]) -> Iterator[tuple[str, arrays.Info | str]]:
    """Each stream's name, with its description or with an error's text."""
    work = plan(Selection([name for name in inputs if name != arguments.PIPE]), None)
    for warning in work.warnings:
        messages.warning(warning)
    named = set(inputs)
    for job in work.jobs:
        if job.action == "fail":
            yield job.source, job.detail
        else:
            yield from _describe_file(job.source, may_be_tar=job.source in named)
    if arguments.PIPE in inputs:
        yield from _describe_file(arguments.standard_input(), may_be_tar=True)


def _describe_file(file: File, *, may_be_tar: bool) -> Iterator[tuple[str, arrays.Info | str]]:
    try:
        with open_input(file) as source:
            if not (may_be_tar and is_tar(source)):
                yield source.name, arrays.info(source)
                return
            from rnnadpcm.corpus.tar_files import read_members

            for member, content in read_members(source):
                if content and choose(content, member.name, None).action == "test":
                    yield from _describe_file(content, may_be_tar=False)
    except Error as error:
        yield name_of(file), str(error)


def _show(name: str, info: arrays.Info) -> None:
    lines = _audio_lines(info) if info.rate else ["  audio   none that can be read", f"  size    {info.bytes:,} bytes"]
    lines += [f"  source  {info.original}, byte for byte"] if info.original else []
    lines += [f"  tag     {key}={text}" for key, text in tag_pairs(info.tags)]
    for line in name, *lines:
        messages.say(line, err=False)


def _audio_lines(info: arrays.Info) -> list[str]:
    source = "" if info.sample_format == "OTHER" else f", from {info.sample_format}"
    return [
        f"  audio   {info.rate} Hz, {messages.count(info.channels, 'channel')}{source}",
        f"  length  {info.frames} frames, {messages.duration(info.duration)}",
        f"  mode    {_MODES[info.mode].format(value=info.value, tune=info.tune, effort=info.effort)}",
        *([f"  live    packets of {info.latency:.4g} ms"] if info.latency else []),
        f"  model   {info.model}",
        f"  size    {info.bytes:,} bytes, {info.kbps:.2f} kbit/s",
    ]
