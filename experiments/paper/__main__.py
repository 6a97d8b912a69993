"""python -m experiments.paper [SPEECH]"""

import os
from pathlib import Path

import click

from benchmarks.pages import ROOT, Manual, table
from rnnadpcm.errors import Error

TABLES = ("predictors", "tangents", "online_learning", "batch_learning", "parts_of_rnn")
"""The methods of `tables.Experiment`, which are also the tables' names on the page."""


@click.command()
@click.argument("speech", default="samples", type=click.Path(exists=True))
@click.option("--images", default="build/paper", show_default=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--update-docs", is_flag=True, help="Replace the tables and figures of docs/paper.md.")
@click.option("--table", "names", multiple=True, default=TABLES, type=click.Choice(TABLES), help="Make only this one.")
def main(speech: str, images: Path, update_docs: bool, names: tuple[str, ...]) -> None:
    """Print the tables of docs/paper.md for a folder of speech, and draw its figures into --images."""
    if update_docs and Path(speech).resolve() != (ROOT / "samples").resolve():
        raise click.UsageError("the page is about the speech in samples/, so --update-docs takes no other")
    # Before NumPy loads, so that CPU seconds are those of one thread.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from experiments.paper.tables import Experiment
    from rnnadpcm.corpus.walk import find_recordings

    manual = Manual()
    images = manual.images if update_docs else images
    try:
        if not (entries := find_recordings([speech])):
            raise Error(f"{speech}: no audio was found")
        images.mkdir(parents=True, exist_ok=True)
        click.echo(f"Measuring on {len(entries)} files. This takes a few minutes.", err=True)
        run = Experiment(entries, images)
        for measure in (getattr(run, name) for name in names):
            headings, *rows = measure()
            text = table(headings, rows)
            click.echo(f"\n{measure.__doc__}\n\n{text}")
            if update_docs:
                manual.rewrite(measure.__name__, text)
    except (Error, OSError) as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"\nThe figures are in {images}.", err=True)


if __name__ == "__main__":
    main()
