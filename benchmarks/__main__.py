"""python -m benchmarks [--only PART] SPEECH"""

import shutil
import tempfile
from pathlib import Path

import click

from benchmarks.tools import gather_speech

PARTS = ("sound", "quality", "lossless", "archives", "speed", "excerpts", "breadth")
PROGRAMS = ("ffmpeg", "opusenc", "opusdec", "flac", "metaflac", "wavpack", "xz")


@click.command()
@click.argument("speech", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(PARTS), multiple=True, default=PARTS, help="Run only these parts.")
@click.option("--picture", type=click.Path(path_type=Path), default="build/rate-quality.png", show_default=True)
def main(speech: Path, only: tuple[str, ...], picture: Path) -> None:
    """Print Markdown tables for the mono 8 and 16 kHz speech under the folder SPEECH."""
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        raise click.ClickException(f"needs {', '.join(missing)} (Debian: ffmpeg opus-tools flac wavpack xz-utils)")
    from benchmarks import archives, breadth, excerpts, libopus, lossless, quality, sound, speed

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        files = gather_speech(speech, work)
        bands = [quality.Band(*item) for item in files.items()]
        sizes = (f"{len(band.files)} files at {band.rate} Hz, {band.frames / band.rate:.1f} s" for band in bands)
        print(*sizes, libopus.VERSION, sep="; ")
        if "sound" in only:
            sound.report(speech)
        if "quality" in only:
            quality.draw({band.name: quality.report(band) for band in bands}, picture)
        if "lossless" in only:
            lossless.report(bands)
        if "archives" in only:
            archives.report(files[max(files)], work)
        if "speed" in only:
            speed.report(speech, files, work)
        if "excerpts" in only:
            excerpts.report(files, work)
        if "breadth" in only:
            breadth.report(files[min(files)], work)


main()
