"""Fits the constants of `lms18` and `rls18`: python -m experiments.baselines TRAINING_FOLDER..."""

import math
import statistics
from collections.abc import Sequence

import click
import numpy as np

from rnnadpcm.audio.source import Audio
from rnnadpcm.compare.baselines import BASELINES
from rnnadpcm.compare.metrics import measure_energies
from rnnadpcm.compare.predictors.linear import Baseline
from rnnadpcm.compare.recording import Recording, open_recording
from rnnadpcm.compare.results import DEFAULT_BITS, Rate
from rnnadpcm.compare.round_trip import round_trip
from rnnadpcm.compare.trials import Comparison
from rnnadpcm.corpus.walk import find_recordings
from rnnadpcm.format.predictors.parts.memory import SPREAD_CONSTANTS

PIECE_FRAMES = 16000
RATES = (Rate(), *(Rate("bits", bits) for bits in (2, 3, 4)))
"""The columns of the table in docs/paper.md."""
FACTORS = (2, 1.4)
LEAST_GAIN_DB = 0.02
"""Any change sends the search down other paths, which moves the score by about this much."""
DB_A_BIT = 20 * math.log10(2)


def draw_pieces(folders: Sequence[str], count: int) -> list[Recording]:
    entries, pieces = find_recordings(folders), []
    for number in np.random.default_rng(0).permutation(len(entries))[:count]:
        with open_recording(entries[int(number)].path) as whole:
            samples = whole.read(max(whole.frames - PIECE_FRAMES, 0) // 2, PIECE_FRAMES)
            pieces.append(Recording(Audio(whole.rate, whole.channels, whole.audio.sample_format), [samples]))
    return pieces


def score(model: Baseline, pieces: Sequence[Recording]) -> float:
    """The mean of SNR and segmental SNR, over the pieces and the rates."""
    figures = []
    for piece in pieces:
        for rate in RATES:
            with round_trip(piece, model, Comparison({}).settings(rate, piece.rate * piece.channels)) as (decoded, _):
                energies = measure_energies(piece, decoded)
            # A bit rate is met only to within 2%, which is worth more than the gains that are sought.
            unspent = (rate.value or DEFAULT_BITS) - 8 * (decoded.coded_bytes or 0) / (piece.frames * piece.channels)
            figures += [
                db + DB_A_BIT * unspent for db in (energies.snr_db(), energies.segmental_db()) if db is not None
            ]
    return statistics.fmean(figures)


def fit(model: Baseline, pieces: Sequence[Recording]) -> tuple[dict[str, float], float, float]:
    """Scale one constant at a time while that helps. Returns the constants, and the scores before and after.

    The estimate of the scale is left as `paper` has it, so that the three differ in their predictions alone.
    """
    constants = {name: float(value) for name, value in model.parameters.items() if name not in dict(SPREAD_CONSTANTS)}
    best = first = score(model, pieces)
    for factor in FACTORS:
        for name in constants:
            for change in factor, 1 / factor:
                while True:
                    tried = constants | {name: float(f"{constants[name] * change:.2g}")}
                    figure = score(Baseline.from_parameters(model.architecture, model.parameters | tried), pieces)
                    if figure < best + LEAST_GAIN_DB:
                        break
                    constants, best = tried, figure
    return constants, first, best


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True))
@click.option("--files", default=24, show_default=True, help="Take a piece from so many, chosen at random.")
def main(folders: Sequence[str], files: int) -> None:
    """Print each baseline's best constants, starting from those in its architecture.py."""
    pieces = draw_pieces(folders, files)
    for name, model in BASELINES.items():
        constants, before, after = fit(model, pieces)
        listed = ", ".join(f"{constant}={value:.2g}" for constant, value in constants.items())
        click.echo(f"{name}: {listed} ({before:.2f} dB before, {after:.2f} dB after)")


if __name__ == "__main__":
    main()
