"""What encode, decode and test share: one file or many, with progress and a closing line."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import click

from rnnadpcm.audio.signatures import AUDIO_SUFFIXES, STREAM_SUFFIX, suffix_of
from rnnadpcm.cli import arguments, messages
from rnnadpcm.cli.arguments import PIPE
from rnnadpcm.cli.reports import Reporter
from rnnadpcm.corpus.naming import decoded_name, encoded_name
from rnnadpcm.errors import Error
from rnnadpcm.files.decoding import DecodeOptions, decode_file, verify_file
from rnnadpcm.files.encoding import EncodeOptions, encode_file
from rnnadpcm.files.jobs import Report, Running
from rnnadpcm.system.inputs import name_of
from rnnadpcm.system.partials import stopped_recordings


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

    def __post_init__(self) -> None:
        if "" in (*self.paths, self.output):
            raise click.UsageError("a file name is empty")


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
        run_one(request, inputs[0], output or _default_output(inputs[0], options), options)
    elif output == PIPE:
        raise click.UsageError("only a single file can be written to stdout")
    elif output is None and any(Path(path).is_dir() for path in inputs):
        raise click.UsageError("a folder needs an output folder after it")
    else:
        run_many(request, inputs, output, options)


def run_one(request: Request, name: str, output: str | None, options: EncodeOptions | DecodeOptions | None) -> None:
    """Without an output and options, the file is tested."""
    if request.shard or request.scheduler:
        raise click.UsageError("--shard and --scheduler are for folders, or for files with -o DIR")
    if request.as_json and output == PIPE:
        raise click.UsageError("--json and the output cannot share stdout")
    recorded = output if isinstance(options, EncodeOptions) and options.settings.latency else None
    told = _tell_of_recordings(recorded or (None if os.path.lexists(name) else name))
    file = arguments.input_file(name)
    with arguments.output_file(output) as target, messages.progress_bar(quiet=request.quiet, unit="s") as progress:
        running = Running(request.force, request.jobs, progress)
        try:
            if target is None or options is None:
                report = verify_file(file, running)
            elif isinstance(options, EncodeOptions):
                report = encode_file(file, target, options, running)
            else:
                report = decode_file(file, target, options, running)
        except Error as error:
            report = Report(name_of(file), output, "failed", error=error)
            _tell_of_recordings(recorded, told)
    # A decoder in a pipeline runs once for each utterance, and would fill the logs.
    reporter = Reporter(as_json=request.as_json, quiet=request.quiet or (report.status, output) == ("decoded", PIPE))
    reporter.add(report)
    reporter.close_one(report)


def _tell_of_recordings(name: str | None, told: Sequence[str] = ()) -> list[str]:
    """Say where the unfinished recordings lie that were to have this name."""
    paths = [] if name in (None, PIPE) else stopped_recordings(str(name))
    for path in paths:
        if path not in told:
            messages.warning(f"{name}: an unfinished recording lies in {path}; decode it with --salvage")
    return paths


def run_many(
    request: Request, inputs: Sequence[str], out_dir: str | None, options: EncodeOptions | DecodeOptions | None
) -> None:
    from rnnadpcm.corpus.plan import Selection, Shard, plan
    from rnnadpcm.corpus.run import run_jobs

    if not inputs and request.files_from is None:
        raise click.UsageError("name a file or a folder")
    if PIPE in inputs:
        raise click.UsageError("stdin must be the only input, and its output a file or -")
    inputs = [*inputs, *arguments.listed_names(request.files_from)]
    jobs = plan(Selection(inputs, out_dir, request.audio_only, request.shard and Shard(*request.shard)), options)
    if not request.shard and not any(job.action not in ("copy", "make_folder") for job in jobs):
        where = inputs[0] if len(inputs) == 1 else "the inputs"
        if options is None:
            raise Error(f"{where}: no streams were found")
        messages.warning(f"{where}: no {'audio files' if isinstance(options, EncodeOptions) else 'streams'} were found")
    reporter = Reporter(as_json=request.as_json, quiet=request.quiet)
    with messages.progress_bar(quiet=request.quiet) as progress:
        running = Running(request.force, request.jobs, progress)
        with closing(run_jobs(jobs, options, running, request.scheduler)) as reports:
            for report in reports:
                reporter.add(report)
    reporter.close_many()


def _is_folder(output: str | None, *, by_option: bool) -> bool:
    """For a single input, -o may also name the output itself, as it does in zstd and flac."""
    if output is None or output == PIPE:
        return False
    if output.endswith(("/", os.sep)) or Path(output).is_dir():
        return True
    return by_option and not Path(output).exists() and suffix_of(output) not in (STREAM_SUFFIX, ".bin", *AUDIO_SUFFIXES)


def _default_output(name: str, options: EncodeOptions | DecodeOptions) -> str:
    if name == PIPE:
        return PIPE
    return encoded_name(name) if isinstance(options, EncodeOptions) else decoded_name(name, options.container)
