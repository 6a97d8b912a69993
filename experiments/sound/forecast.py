"""Fits the forecast of a channel's bytes and noise, from which `encoder.targets` starts.

`python -m experiments.sound.forecast FOLDER...` prints the constants of `waveform.lossy` and `bands.channel`.
"""

from collections.abc import Callable
from pathlib import Path
from unittest import mock

import click
import numpy as np

from benchmarks import judges
from rnnadpcm.encoder.bands import channel as banded
from rnnadpcm.encoder.bands.split import model_needs
from rnnadpcm.encoder.rate import coarseness_for
from rnnadpcm.encoder.waveform import lossy
from rnnadpcm.encoder.waveform.channel import ChannelEncoder
from rnnadpcm.encoder.waveform.level import LevelTracker
from rnnadpcm.format.model import choose_model
from rnnadpcm.format.pcm import to_floats
from rnnadpcm.measures import energy
from rnnadpcm.runtime.arrays import Doubles
from rnnadpcm.settings import Layout, Settings, Tune

CLIPS_A_FOLDER, CLIP_SECONDS = 24, 8
NUDGE = 0.05
ROUNDS = 4

Case = tuple[ChannelEncoder, float]
"""An encoder and a coarseness."""


def _cases(folders: tuple[Path, ...], kind: type[ChannelEncoder], tune: Tune) -> list[Case]:
    rng, cases = np.random.default_rng(0), []
    for folder in folders:
        for _, pcm, rate in judges.load(folder, CLIP_SECONDS, max(len([*folder.iterdir()]) // CLIPS_A_FOLDER, 1)):
            samples, layout, settings = to_floats(pcm[:, 0]), Layout(rate, 1, "16"), Settings(tune=tune)
            if samples.any():
                levels = LevelTracker(rate, tune).follow(samples, samples[:0])
                encoder = kind(samples, levels, layout, settings, choose_model("rnn", *model_needs(layout, settings)))
                cases.append((encoder, coarseness_for(rng.uniform(0, 9), tune, rate)))
    return cases


def _fit(constants: dict[str, object], forecasts: Callable[[], list[float]], actual: list[float]) -> None:
    """Gauss and Newton's method on the logarithms. Each constant comes with its module."""

    def misses(values: Doubles) -> Doubles:
        for (name, module), value in zip(constants.items(), np.exp(values), strict=True):
            mock.patch.object(module, name, value).start()
        return np.log(np.maximum(forecasts(), 1e-30) / np.maximum(actual, 1e-30)).clip(-1, 1)

    values = np.log([getattr(module, name) for name, module in constants.items()])
    for _ in range(ROUNDS):
        now = misses(values)
        slopes = np.array([misses(values + nudge) - now for nudge in NUDGE * np.eye(len(values))]) / NUDGE
        values -= np.linalg.lstsq(slopes.T, now)[0]
    fitted = (f"{name} {value:.3f}" for name, value in zip(constants, np.exp(values), strict=True))
    click.echo(f"{', '.join(fitted)}; half of the forecasts are within {np.median(abs(misses(values))):.1%}")


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folders: tuple[Path, ...]) -> None:
    cases = _cases(folders, banded.BandedEncoder, "perceptual")
    _fit(
        {"BIT_SLOPE": lossy, "FREE_BITS": lossy, "BITS_A_LEVEL": banded},
        lambda: [encoder.expected_bytes(coarseness) for encoder, coarseness in cases],
        [len(encoder.lossy(coarseness, 3).data) for encoder, coarseness in cases],
    )
    cases = _cases(folders, ChannelEncoder, "snr")
    _fit(
        {"NOISE_SHARE": lossy, "HALF_NOISE_VARIANCE": lossy},
        lambda: [encoder.expected_noise(coarseness) for encoder, coarseness in cases],
        [energy(encoder.lossy(coarseness, 3).decoded - encoder.samples) for encoder, coarseness in cases],
    )


if __name__ == "__main__":
    main()
