"""Running a command on one file, pipe or tar."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import click

from rnnadpcm.audio.signatures import STREAM_SUFFIX, suffix_of
from rnnadpcm.cli import arguments, messages, signals
from rnnadpcm.cli.arguments import PIPE, Request
from rnnadpcm.cli.recordings import tell_of_recordings
from rnnadpcm.cli.reports import Reporter
from rnnadpcm.corpus.actions import Options, choose, options_for, perform
from rnnadpcm.corpus.naming import decoded_name, encoded_name, is_tar
from rnnadpcm.errors import Error
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.decoding import DecodeOptions
from rnnadpcm.files.jobs import Report, Running
from rnnadpcm.format.range_reader import load_early
from rnnadpcm.system.inputs import Input, name_of, open_input
from rnnadpcm.system.outputs import Planned, refuse_inputs
from rnnadpcm.system.recordings import following


def run_one(request: Request, name: str, output: str | None, options: Options) -> None:
    """Without options, the file is tested. Without an output, it gets its usual one."""
    if request.shard or request.scheduler:
        raise click.UsageError("--shard and --scheduler are for folders, or for files with -o DIR")
    output = output or (PIPE if options and name == PIPE else None)
    if request.as_json and output == PIPE:
        raise click.UsageError("--json and the output cannot share stdout")
    recorded = output if isinstance(options, EncodeOptions) and options.settings.latency else None
    missing = None if name == PIPE or os.path.lexists(name) else name
    listening = missing and isinstance(options, DecodeOptions) and output == PIPE
    told = tell_of_recordings(recorded or missing, running=not listening)
    file, reporter = arguments.input_file(name), Reporter(as_json=request.as_json, quiet=request.quiet)
    try:
        with following(name) if listening else nullcontext(file) as found, open_input(found) as source:
            if source.size is None and isinstance(options, DecodeOptions):
                load_early()
            # Live samples cannot wait for as many bytes as it takes to tell.
            live = isinstance(options, EncodeOptions) and options.raw and options.settings.latency
            if suffix_of(output or "") != STREAM_SUFFIX and not live and is_tar(source):
                _run_tar(request, source, output, options, reporter)
            else:
                _run_file(request, source, output, options, reporter)
    except Error as error:
        tell_of_recordings(recorded or missing, told, running=False)
        reporter.add(Report(name_of(file), output, "failed", error=error))
    reporter.finish()


def _run_file(request: Request, source: Input, output: str | None, options: Options, reporter: Reporter) -> None:
    usual = None
    if options and output is None:
        output, options = _usual_output(source, options)
        usual = Planned(output)
    if output and output != PIPE:
        refuse_inputs(output, request.also_read)
    with _to_its_end(source, options):
        with arguments.output_file(output) as target, messages.progress_bar(quiet=request.quiet, unit="s") as progress:
            report = perform(source, usual or target, options, Running(request.force, request.jobs, progress))
        reporter.add(report)
        # A decoder in a pipeline runs once for each utterance, and would fill the logs.
        if (report.status, output) != ("decoded", PIPE):
            reporter.summarise_one(report)


def _usual_output(source: Input, options: EncodeOptions | DecodeOptions) -> tuple[str, Options]:
    if isinstance(options, EncodeOptions):
        return encoded_name(source.name), options
    action, name = choose(source, source.name, options, named=True)
    # What came from a pipe had no extension to give back.
    if not Path(name).suffix and options.container is None:
        return decoded_name(source.name, None), options
    return name, options_for(action, options)


@contextmanager
def _to_its_end(source: Input, options: Options) -> Iterator[None]:
    """A pipe cannot be read again, so a signal ends the recording and not its encoding."""
    if source.size is not None or not isinstance(options, EncodeOptions):
        yield
        return
    early_end = source.allow_early_end()
    with signals.deferred(early_end.request):
        try:
            yield
        except Error as error:
            if early_end.requested:
                messages.error(error)
            raise
        if early_end.requested:
            messages.warning(f"{source.name}: stopped by a signal; the stream holds all that had arrived")


def _run_tar(request: Request, source: Input, output: str | None, options: Options, reporter: Reporter) -> None:
    from rnnadpcm.corpus.tars import run_tar

    if options and output is None:
        raise click.UsageError("a tar needs an output tar after it")
    if output and output != PIPE:
        refuse_inputs(output, request.also_read)
    with arguments.output_file(output) as target, messages.progress_bar(quiet=request.quiet, unit="B") as progress:
        running = Running(request.force, request.jobs, progress)
        with closing(run_tar(source, target, options, running, audio_only=request.audio_only)) as reports:
            for report in reports:
                reporter.add(report)
    if not reporter.met_audio:
        reporter.found_nothing(source.name, options)
    reporter.summarise_many()
