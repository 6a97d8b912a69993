"""What encode, decode and test share: telling one file from many, and running many."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from rnnadpcm.audio.signatures import AUDIO_SUFFIXES, STREAM_SUFFIX, suffix_of
from rnnadpcm.cli import arguments, messages
from rnnadpcm.cli.arguments import PIPE, Request
from rnnadpcm.cli.reports import Reporter
from rnnadpcm.cli.single import run_one
from rnnadpcm.corpus.actions import Options
from rnnadpcm.corpus.naming import is_tar_name
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.decoding import DecodeOptions
from rnnadpcm.files.jobs import Running


def convert(request: Request, options: EncodeOptions | DecodeOptions) -> None:
    """Tell INPUT OUTPUT from a list of inputs, and run either."""
    inputs, output = list(request.paths), request.output
    listed = request.files_from is not None
    if output is None and len(inputs) == 2 and not listed:
        output = inputs.pop()
    elif output is None and len(inputs) > 1:
        raise click.UsageError("to take several inputs, name an output folder with -o")
    lone_file = len(inputs) == 1 and not listed and (inputs[0] == PIPE or not Path(inputs[0]).is_dir())
    if lone_file and not _is_folder(output, by_option=request.output is not None):
        run_one(request, inputs[0], output, options)
    elif output == PIPE:
        raise click.UsageError("only a single file can be written to stdout")
    elif output is None and any(Path(path).is_dir() for path in inputs):
        raise click.UsageError("a folder needs an output folder after it")
    elif output and is_tar_name(output) and not Path(output).is_dir():
        raise click.UsageError("a tar is made only from a tar; pipe one in, as in: tar -c FOLDER | rnnadpcm ... - OUT")
    else:
        run_many(request, inputs, output, options)


def run_many(request: Request, inputs: Sequence[str], out_dir: str | None, options: Options) -> None:
    from rnnadpcm.corpus.plan import Selection, Shard, plan
    from rnnadpcm.corpus.run import run_plan

    if not inputs and request.files_from is None:
        raise click.UsageError("name a file or a folder")
    if PIPE in inputs:
        raise click.UsageError("stdin must be the only input, and its output a file or -")
    inputs = [*inputs, *arguments.listed_names(request.files_from)]
    also_read = [*request.also_read, *filter(None, [request.files_from])]
    work = plan(
        Selection(inputs, out_dir, request.audio_only, request.shard and Shard(*request.shard), also_read), options
    )
    for warning in work.warnings:
        messages.warning(warning)
    reporter = Reporter(as_json=request.as_json, quiet=request.quiet)
    with messages.progress_bar(quiet=request.quiet) as progress:
        running = Running(request.force, request.jobs, progress)
        with closing(run_plan(work, options, running, request.scheduler, audio_only=request.audio_only)) as reports:
            for report in reports:
                reporter.add(report)
    if not (request.shard or reporter.met_audio):
        reporter.found_nothing(inputs[0] if len(inputs) == 1 else "the inputs", options)
    reporter.summarise_many(work.links_out)
    reporter.finish()


def _is_folder(output: str | None, *, by_option: bool) -> bool:
    """For a single input, -o may also name the output itself, as it does in zstd and flac."""
    if output is None or output == PIPE:
        return False
    if output.endswith(("/", os.sep)) or Path(output).is_dir():
        return True
    names_a_file = is_tar_name(output) or suffix_of(output) in (STREAM_SUFFIX, ".bin", *AUDIO_SUFFIXES)
    return by_option and not Path(output).exists() and not names_a_file
