"""Sets the trellis beside the beam at the same size, to place `lossy.TRELLIS_BITS` and `lossy.TRELLIS_OCTAVES`.

`python -m experiments.sound.searches FOLDER` prints a row for each coarseness.
"""

import math
from pathlib import Path
from unittest import mock

import click
import numpy as np

from benchmarks import judges
from benchmarks.pages import table
from rnnadpcm.encoder.waveform import lossy, trellis

QUALITIES = (0, 1.5, 3, 5, 8)
TRIES = 3
LOG_SIZE_AN_OCTAVE = 0.4
"""A rough figure, which the tries correct."""
JUDGES = judges.snr, judges.pesq, judges.zimtohrli


def _score(clips: list[judges.Clip], quality: float, least_bits: float, octaves: float, judged: bool) -> judges.Scores:
    with mock.patch.multiple(lossy, TRELLIS_BITS=(least_bits,), TRELLIS_OCTAVES=(octaves,)):
        return judges.score(clips, judges.ours(quality=quality), JUDGES if judged else ())


def _row(clips: list[judges.Clip], quality: float) -> list[str]:
    expected, bits_of = [], trellis.Outlook.bits

    def noted(outlook: trellis.Outlook, steps: np.ndarray) -> float:
        expected.append(bits_of(outlook, steps))
        return expected[-1]

    with mock.patch.object(trellis.Outlook, "bits", noted):
        beam, octaves = _score(clips, quality, math.inf, 0, judged=True), 0.3
    for _ in range(TRIES):
        octaves += math.log(_score(clips, quality, 0, octaves, judged=False).kbps / beam.kbps) / LOG_SIZE_AN_OCTAVE
    leads = np.nanmean(_score(clips, quality, 0, octaves, judged=True).pieces - beam.pieces, axis=0)
    return [f"{figure:.3f}" for figure in (quality, beam.kbps, np.mean(expected), octaves, *leads)]


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--every", default=10, help="Take only every so many files.")
def main(folder: Path, every: int) -> None:
    clips = judges.load(folder, 4, every)
    heads = "Quality", "kbit/s", "Expected bits", "Octaves", "The trellis's lead in SNR", "PESQ", "Zimtohrli"
    print(table(heads, (_row(clips, quality) for quality in QUALITIES)))


if __name__ == "__main__":
    main()
