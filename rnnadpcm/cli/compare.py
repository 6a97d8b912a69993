"""rnnadpcm compare"""

import importlib.util
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import click

from rnnadpcm.audio.signatures import suffix_of
from rnnadpcm.cli import arguments, messages
from rnnadpcm.cli.sections import SectionedCommand
from rnnadpcm.compare.against import Rival
from rnnadpcm.compare.baselines import PREDICTOR_NAMES, load_predictor
from rnnadpcm.compare.learning import measure_learning
from rnnadpcm.compare.reports import Report
from rnnadpcm.compare.results import Rate, Row
from rnnadpcm.compare.trials import Comparison, compare
from rnnadpcm.corpus.walk import Entry, find_recordings
from rnnadpcm.errors import Error
from rnnadpcm.format.container import MIN_RATE
from rnnadpcm.settings import DEFAULT_EFFORT, Tune
from rnnadpcm.system.outputs import open_output, refuse_inputs

_EXTRAS = {"pesq": "pesq", "stoi": "pystoi", "zimtohrli": "zimtohrli", "visqol": "visqol", "plot": "matplotlib"}
"""The module that each option needs. Its extra has the option's name."""
_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_HEADINGS = {
    "--model": "What to compare (the first four may be repeated)",
    "--pesq": "Models of listeners (each needs the extra of its name)",
    "--json": "Reports",
    "--raw": "Audio with no header",
    "--files-from": "General",
}


@click.command(
    "compare", cls=SectionedCommand, headings=_HEADINGS, short_help="Measure this codec or another on your audio."
)
@click.argument("paths", nargs=-1, metavar="INPUT...")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME|FILE",
    help="A predictor: rnn, paper, lms18, rls18, a file from rnnadpcm train, or one of your own in a .py file, "
    "which is run.  [default: the first four]",
)
@click.option(
    "--bitrate",
    "bitrates",
    type=float,
    multiple=True,
    metavar="KBPS",
    help="Encode at this many kbit/s.  [default: 2 bits a sample]",
)
@click.option("--bits", type=int, multiple=True, metavar="2..5", help="Encode as classical ADPCM, with so many bits.")
@click.option(
    "--against",
    multiple=True,
    metavar="PATH",
    help="Score what any codec made of the input: a stream, decoded audio, or a folder of those. Given alone, "
    "nothing is encoded.",
)
@click.option(
    "--tune", type=click.Choice(["perceptual", "snr"]), default="snr", show_default=True, help="As in encode."
)
@click.option("--effort", type=int, default=DEFAULT_EFFORT, show_default=True, metavar="1..5", help="As in encode.")
@click.option("--pesq", is_flag=True, help="Add PESQ (ITU-T P.862), for speech at 8 or 16 kHz. Up to 4.6.")
@click.option("--stoi", is_flag=True, help="Add STOI, which predicts intelligibility. Up to 1.")
@click.option("--zimtohrli", is_flag=True, help="Add Zimtohrli's opinion score. Up to 5.")
@click.option("--visqol", is_flag=True, help="Add ViSQOL's opinion score. Up to 5.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object in place of the table.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV in place of the table.")
@click.option("--plot", metavar="FILE", help="Draw one file in detail, or SNR against rate, as .png, .svg or .pdf.")
@click.option("--learning", is_flag=True, help="With --plot, draw how fast each predictor learns instead.")
@click.option("-f", "--force", is_flag=True, help="Replace the picture if it exists.")
@arguments.raw_input
@arguments.files_from
@arguments.jobs
@arguments.quiet
def command(
    paths: Sequence[str],
    models: Sequence[str],
    bitrates: Sequence[float],
    bits: Sequence[int],
    tune: Tune,
    effort: int,
    against: Sequence[str],
    as_json: bool,
    as_csv: bool,
    force: bool,
    files_from: str | None,
    jobs: int | None,
    quiet: bool,
    pesq: bool,
    stoi: bool,
    zimtohrli: bool,
    visqol: bool,
    plot: str | None,
    learning: bool,
    raw: str | None,
    rate: int | None,
    channels: int | None,
) -> None:
    """Encode and decode audio files or folders, and report the bit rate and how close the result is to the source.

    By default it tries four predictors in the same codec: our network (rnn), the small one of Dai, 2000 (paper), and
    two linear filters (lms18 and rls18).

    \b
    Examples:
      rnnadpcm compare talk.wav --plot talk.png
      rnnadpcm compare corpus/ --model rnn --bitrate 8 --bitrate 16 --csv
      rnnadpcm compare corpus/ --model my_predictor.py --model lms18
      rnnadpcm compare corpus/ --against decoded/ --pesq
    """
    if as_json and as_csv:
        raise click.UsageError("--json and --csv contradict each other; give one of them")
    if plot is not None and suffix_of(plot) not in _PICTURE_SUFFIXES:
        raise click.UsageError(f"--plot takes a name that ends in one of {', '.join(_PICTURE_SUFFIXES)}")
    perceptual = ["pesq"] * pesq + ["stoi"] * stoi + ["zimtohrli"] * zimtohrli + ["visqol"] * visqol
    _require(perceptual + ["plot"] * bool(plot))

    rates = [*(Rate("bitrate", value) for value in bitrates), *(Rate("bits", value) for value in bits)]
    names = models or (PREDICTOR_NAMES if rates or not against else ())
    rates = list(dict.fromkeys(rates or [Rate()] * bool(names)))
    if learning and not (plot and names):
        raise click.UsageError("--learning draws predictors; give --plot FILE, and a --model if there is --against")
    choices = {name: load_predictor(name) for name in names}
    raw_format = arguments.raw_format(raw, rate, channels)
    comparison = Comparison(choices, rates, tune, effort, perceptual=perceptual, raw=raw_format)
    with arguments.usage_errors():
        for spending in rates or [Rate()]:
            comparison.settings(spending, MIN_RATE)

    entries, rivals = _originals(paths, files_from), [Rival(path) for path in dict.fromkeys(against)]
    if len(entries) > 1 and not all(rival.is_tree for rival in rivals):
        raise click.UsageError("for several files, --against takes a folder")
    comparison = replace(comparison, rivals=rivals, details=bool(plot) and len(entries) == 1 and len(rates) < 2)
    if plot:
        refuse_inputs(plot, [*paths, *against, *models])
    with ExitStack() as stack:
        # Opened first, so that a picture that cannot be written stops the work before it starts.
        picture = plot and stack.enter_context(open_output(plot, overwrite=force))
        report = _run(entries, comparison, jobs, quiet)
        _print(report, as_json, as_csv)
        if not report.rows:
            raise click.exceptions.Exit(1)
        if plot and picture:
            from rnnadpcm.compare.plots import draw

            files = list(dict.fromkeys(row.file for row in report.rows if row.rate))
            learned = measure_learning(files, choices, raw_format) if learning and files else None
            draw(report.rows, learned, picture.file, suffix_of(plot)[1:], messages.printable)
    if report.errors:
        raise click.exceptions.Exit(1)


def _require(options: Sequence[str]) -> None:
    for option in options:
        if importlib.util.find_spec(_EXTRAS[option]) is None:
            raise Error(f"--{option} needs {_EXTRAS[option]}: pip install 'rnnadpcm[{option}]'")


def _originals(paths: Sequence[str], files_from: str | None) -> list[Entry]:
    if not paths and files_from is None:
        raise click.UsageError("name a file or a folder")
    if "" in paths or arguments.PIPE in paths:
        raise click.UsageError("compare takes files and folders by name; for a pipe, give /dev/stdin")
    if entries := find_recordings([*paths, *arguments.listed_names(files_from)]):
        return entries
    raise Error(f"{' '.join(paths) or files_from}: no audio was found")


def _run(entries: Sequence[Entry], comparison: Comparison, jobs: int | None, quiet: bool) -> Report:
    rows: list[Row] = []
    errors: list[str] = []
    with messages.progress_bar(quiet=quiet) as progress, closing(compare(entries, comparison, jobs)) as outcomes:
        for done, outcome in enumerate(outcomes, 1):
            rows += outcome.rows
            errors += outcome.errors
            for warning in outcome.warnings:
                messages.warning(warning)
            for error in outcome.errors:
                messages.error(error)
            if progress:
                progress(done, len(entries))
    return Report(comparison, rows, errors, messages.printable)


def _print(report: Report, as_json: bool, as_csv: bool) -> None:
    if as_json:
        messages.json_line(report.as_json())
    elif as_csv or report.rows:
        for line in report.csv_lines() if as_csv else report.table_lines():
            messages.say(line, err=False)
