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
from rnnadpcm.compare.listening.clips import LONGEST_CLIP_S, MOST_FILES, clip_seconds
from rnnadpcm.compare.listening.page import write_page
from rnnadpcm.compare.peers import have_ffmpeg
from rnnadpcm.compare.reports import Report
from rnnadpcm.compare.results import Rate
from rnnadpcm.compare.trials import Comparison, Outcome, compare
from rnnadpcm.corpus.walk import Entry, find_recordings
from rnnadpcm.errors import Error
from rnnadpcm.format.container import MIN_RATE
from rnnadpcm.settings import DEFAULT_EFFORT, DEFAULT_QUALITY, Tune
from rnnadpcm.system.access import restrict_to
from rnnadpcm.system.outputs import open_output, refuse_inputs

_EXTRAS = {"pesq": "pesq", "stoi": "pystoi", "zimtohrli": "zimtohrli", "visqol": "visqol", "plot": "matplotlib"}
"""The module that each option needs. Its extra has the option's name."""
_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_PAGE_SUFFIXES = (".html", ".htm")
_STDIN = "/dev/stdin"
_HEADINGS = {
    "--model": "What to compare (the first five may be repeated)",
    "--pesq": "Models of listeners (each needs the extra of its name)",
    "--html": "Reports",
    "--raw": "Audio with no header",
    "--files-from": "General",
}


@click.command(
    "compare", cls=SectionedCommand, headings=_HEADINGS, short_help="Listen to this codec and others, or measure them."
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
@click.option("--quality", "qualities", type=float, multiple=True, metavar="0..10", help="Encode at this quality.")
@click.option("--bits", type=int, multiple=True, metavar="2..5", help="Encode as classical ADPCM, with so many bits.")
@click.option(
    "--against",
    multiple=True,
    metavar="PATH",
    help="Score what any codec made of the input: a stream, decoded audio, or a folder of those. Given alone, "
    "nothing is encoded.",
)
@click.option("--tune", type=click.Choice(["perceptual", "snr"]), help="As in encode.  [default: snr]")
@click.option("--effort", type=int, default=DEFAULT_EFFORT, show_default=True, metavar="1..5", help="As in encode.")
@click.option("--pesq", is_flag=True, help="Add PESQ (ITU-T P.862), for speech at 8 or 16 kHz. Up to 4.6.")
@click.option("--stoi", is_flag=True, help="Add STOI, which predicts intelligibility. Up to 1.")
@click.option("--zimtohrli", is_flag=True, help="Add Zimtohrli's opinion score. Up to 5.")
@click.option("--visqol", is_flag=True, help="Add ViSQOL's opinion score. Up to 5.")
@click.option(
    "--html",
    "page",
    metavar="FILE",
    help="Write a page on which to listen to the source and to each version, with Opus and G.726 if ffmpeg is "
    f"installed. It holds up to {MOST_FILES} files, and up to {LONGEST_CLIP_S} s of each.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object in place of the table.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV in place of the table.")
@click.option("--plot", metavar="FILE", help="Draw one file in detail, or SNR against rate, as .png, .svg or .pdf.")
@click.option("--learning", is_flag=True, help="With --plot, draw how fast each predictor learns instead.")
@click.option("-f", "--force", is_flag=True, help="Replace the page or the picture if it exists.")
@arguments.raw_input
@arguments.files_from
@arguments.jobs
@arguments.quiet
def command(
    paths: Sequence[str],
    models: Sequence[str],
    bitrates: Sequence[float],
    qualities: Sequence[float],
    bits: Sequence[int],
    tune: Tune | None,
    effort: int,
    against: Sequence[str],
    page: str | None,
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
    """Encode and decode audio files, folders or a pipe (-), and report the bit rate and how close the result is.

    By default it tries four predictors in the same codec: our network (rnn), the small one of Dai, 2000 (paper), and
    two linear filters (lms18 and rls18). With --html the defaults are encode's instead, so that you hear what
    encode gives.

    \b
    Examples:
      rnnadpcm compare talk.wav --html talk.html
      rnnadpcm compare talk.wav --plot talk.png
      rnnadpcm compare corpus/ --model rnn --bitrate 8 --bitrate 16 --csv
      rnnadpcm compare corpus/ --model my_predictor.py --model lms18
      rnnadpcm compare corpus/ --against decoded/ --pesq
    """
    if as_json and as_csv:
        raise click.UsageError("--json and --csv contradict each other; give one of them")
    for option, name, suffixes in ("--plot", plot, _PICTURE_SUFFIXES), ("--html", page, _PAGE_SUFFIXES):
        if name is not None and suffix_of(name) not in suffixes:
            raise click.UsageError(f"{option} takes a name that ends in one of {', '.join(suffixes)}")
    perceptual = ["pesq"] * pesq + ["stoi"] * stoi + ["zimtohrli"] * zimtohrli + ["visqol"] * visqol
    _require(perceptual + ["plot"] * bool(plot))

    rates = [*(Rate("bitrate", value) for value in bitrates), *(Rate("bits", value) for value in bits)]
    rates += (Rate("quality", value) for value in qualities)
    if page:
        models, rates = models or ["rnn"], rates or [Rate("quality", DEFAULT_QUALITY)]
    tune = tune or ("perceptual" if page and not bits else "snr")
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
    if page:
        comparison = replace(comparison, clip_seconds=clip_seconds(len(entries)), peers=have_ffmpeg())
    for output in filter(None, [plot, page]):
        refuse_inputs(output, [*paths, *(entry.path for entry in entries if entry.named), *against, *models])
    with ExitStack() as stack:
        # Opened first, so that a file that cannot be written stops the work before it starts.
        picture, listening = (
            stack.enter_context(open_output(name, overwrite=force)) if name else None for name in (plot, page)
        )
        if listening and listening.rewritable:
            restrict_to(listening.file.fileno(), (entry.path for entry in entries))  # The page holds their audio.
        outcomes = _run(entries, comparison, jobs, quiet)
        rows, errors = (
            [row for each in outcomes for row in each.rows],
            [error for each in outcomes for error in each.errors],
        )
        _print(Report(comparison, rows, errors, messages.printable), as_json, as_csv)
        if not rows:
            raise click.exceptions.Exit(1)
        if plot and picture:
            from rnnadpcm.compare.plots import draw

            files = list(dict.fromkeys(row.file for row in rows if row.rate))
            learned = measure_learning(files, choices, raw_format) if learning and files else None
            draw(rows, learned, picture.file, suffix_of(plot)[1:], messages.printable)
        if listening:
            write_page(listening.file, outcomes, comparison, messages.printable)
    if page and not quiet:
        missing = "" if comparison.peers else " With ffmpeg installed, it would have Opus and G.726 too."
        messages.say(f"To listen, open {page} in a browser.{missing}")
    if errors:
        raise click.exceptions.Exit(1)


def _require(options: Sequence[str]) -> None:
    for option in options:
        if importlib.util.find_spec(_EXTRAS[option]) is None:
            raise Error(f"--{option} needs {_EXTRAS[option]}: pip install 'rnnadpcm[{option}]'")


def _originals(paths: Sequence[str], files_from: str | None) -> list[Entry]:
    if not paths and files_from is None:
        raise click.UsageError("name a file or a folder")
    if "" in paths:
        raise click.UsageError("a file name is empty")
    if arguments.PIPE in paths:
        arguments.standard_input()  # Which refuses a terminal.
        paths = [_STDIN if path == arguments.PIPE else path for path in paths]
    if entries := find_recordings([*paths, *arguments.listed_names(files_from)]):
        return entries
    raise Error(f"{' '.join(paths) or files_from}: no audio was found")


def _run(entries: Sequence[Entry], comparison: Comparison, jobs: int | None, quiet: bool) -> list[Outcome]:
    done: list[Outcome] = []
    with messages.progress_bar(quiet=quiet) as progress, closing(compare(entries, comparison, jobs)) as outcomes:
        for outcome in outcomes:
            done.append(outcome)
            for warning in outcome.warnings:
                messages.warning(warning)
            for error in outcome.errors:
                messages.error(error)
            if progress:
                progress(len(done), len(entries))
    return done


def _print(report: Report, as_json: bool, as_csv: bool) -> None:
    if as_json:
        messages.json_line(report.as_json())
    elif as_csv or report.rows:
        for line in report.csv_lines() if as_csv else report.table_lines():
            messages.say(line, err=False)
