"""Prints the rate and the judges' scores at each quality, to place `encoder.rate`'s scale and to see that all rise.

`python -m experiments.sound.scale FOLDER`. The bits for each sample are what `encoder.targets` starts from.
"""

from pathlib import Path

import click
import numpy as np

from benchmarks import judges
from benchmarks.pages import table
from rnnadpcm.encoder.rate import coarseness_for
from rnnadpcm.settings import DEFAULT_QUALITY


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--every", default=1, help="Take only every so many files.")
@click.option("--seconds", type=float, help="Take only so much of each.")
@click.option("--effort", default=3)
def main(folder: Path, every: int, seconds: float | None, effort: int) -> None:
    clips = judges.load(folder, seconds, every)

    def row(quality: int) -> list[object]:
        scores, rate = judges.score(clips, judges.ours(quality=quality, effort=effort)), clips[0].rate
        coarser = coarseness_for(quality, "perceptual", rate) - coarseness_for(DEFAULT_QUALITY, "perceptual", rate)
        figures = coarser, scores.kbps, 1000 * scores.kbps / rate, *np.nanmean(scores.pieces, axis=0)
        return [quality, *(f"{figure:.3f}" for figure in figures)]

    heads = "Quality", "Octaves from the default", "kbit/s", "Bits a sample", "SNR", "PESQ", "Zimtohrli", "ViSQOL"
    print(table(heads, map(row, range(11))))


if __name__ == "__main__":
    main()
