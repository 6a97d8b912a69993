"""python -m benchmarks [--only SECTION] [--update-docs] SPEECH"""

import importlib
import shutil
import tempfile
import time
from pathlib import Path

import click

from benchmarks.pages import ROOT, Manual
from benchmarks.speech import MAIN_SETS, Speech, gather

TIMED = {
    "speed": "speed",
    "cores": "waiting",
    "start-up": "waiting",
    "excerpts": "excerpts",
    "modes": "modes",
    "flac-files": "flac_files",
    "live-speed": "live_speed",
    "loaders": "loaders",
}
"""Each section's module. These run first, while no pool of workers is alive to disturb their clocks."""
UNTIMED = {
    "memory": "memory",
    "lossless": "lossless",
    "sound": "sound",
    "live-sound": "sound",
    "bit-rates": "bit_rates",
}
ON_REQUEST = {"recogniser": "recogniser"}
"""It downloads a model."""
SECTIONS = {"conditions": "conditions"} | TIMED | UNTIMED | ON_REQUEST
PROGRAMS = "ffmpeg", "opusenc", "opusdec", "flac", "metaflac", "wavpack", "xz", "time"
PICTURES = ROOT / "build" / "bench"


def measure(section: str, speech: Speech, pictures: Path) -> dict[str, str]:
    """A section is the function of its name. It works in an empty folder, and may leave pictures there."""
    function = getattr(importlib.import_module(f"benchmarks.{SECTIONS[section]}"), section.replace("-", "_"))
    with tempfile.TemporaryDirectory() as work:
        figures = dict(function(speech, Path(work)))
        for picture in Path(work).glob("*.png"):
            pictures.mkdir(parents=True, exist_ok=True)
            click.echo(f"Drew {shutil.copy(picture, pictures)}", err=True)
    return figures


def check_conditions(speech: Speech, manual: Manual) -> None:
    for name, text in measure("conditions", speech, PICTURES).items():
        if text != manual.stated(name):
            raise click.ClickException(
                f"the published figures were measured with\n{manual.stated(name)}\nbut this run has\n{text}\n"
                "To publish other conditions, run with --only conditions --update-docs, and then measure everything."
            )


@click.command()
@click.argument("folder", metavar="SPEECH", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(SECTIONS)), multiple=True, help="Run only this. May be repeated.")
@click.option("--update-docs", is_flag=True, help="Also write the tables and the picture into the README and docs/.")
def main(folder: Path, only: tuple[str, ...], update_docs: bool) -> None:
    """Print the tables of docs/benchmarks.md for the WAV and FLAC files under the folder SPEECH."""
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        packages = "ffmpeg opus-tools flac wavpack xz-utils time"
        raise click.ClickException(f"needs {', '.join(missing)} (on Debian, install {packages})")
    speech, manual = gather(folder), Manual()
    if missing := [name for name in MAIN_SETS if name not in speech]:
        raise click.ClickException(f"{folder}: no mono WAV or FLAC files at {' or '.join(missing)}")
    if update_docs and only != ("conditions",):
        check_conditions(speech, manual)
    for section in (name for name in SECTIONS if (name in only if only else name not in ON_REQUEST)):
        started = time.monotonic()
        for name, text in measure(section, speech, manual.images if update_docs else PICTURES).items():
            click.echo(f"\n<!-- {name} -->\n{text}")
            if update_docs:
                manual.rewrite(name, text)
        click.echo(f"\nThe section {section} took {time.monotonic() - started:.0f} s.", err=True)


if __name__ == "__main__":
    main()
