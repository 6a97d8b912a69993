"""How fast each predictor learns: from a cold start, and when the speaker changes. They all see the true samples."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rnnadpcm.audio.reading import RawFormat
from rnnadpcm.compare.baselines import PredictorChoice, running
from rnnadpcm.compare.metrics import segment_frames
from rnnadpcm.compare.recording import open_recording
from rnnadpcm.encoder.waveform.search import Path
from rnnadpcm.errors import AudioError
from rnnadpcm.format.grids import ExactGrid
from rnnadpcm.format.kernels.memory import MEAN
from rnnadpcm.format.model import Model, choose_model
from rnnadpcm.runtime.arrays import Doubles, Floats

RUNS = 200
"""Enough for curves that are smooth to a few tenths of a dB."""
MOST_FILES = 40
RUN_SAMPLES = 2048
POINT_SAMPLES = 8
"""The error is measured, and the weights are read, after every so many samples."""
SECONDS_READ = 60
PAUSE_BELOW = 0.01
"""Segments 20 dB under the mean power are cut out, so that a run meets the same kind of sound early and late."""
LEVEL = 2000
"""Every speaker's RMS on the 16-bit scale, so that a change of speaker is not just one of loudness."""
PAPERS_INPUTS, PAPERS_UNITS = 5, 3


class Curves(NamedTuple):
    """The error over the signal in dB, as a mean over runs. All three are measured on the same samples."""

    cold: Doubles
    changed: Doubles
    """After a stretch of the next file."""
    warm: Doubles
    """After the speech that really came before."""


class Learning(NamedTuple):
    rate: int
    files: int
    curves: dict[str, Curves]
    hidden: Floats
    """The `paper` network's weights through one run with a change in its middle, by time, unit and input."""
    output: Floats


def _speech_of(path: str, raw: RawFormat | None) -> tuple[Floats, int]:
    """The start of the loudest channel, without its pauses."""
    with open_recording(path, raw) as recording:
        samples, size = recording.read(0, SECONDS_READ * recording.rate), segment_frames(recording.rate)
    segments = samples[: len(samples) // size * size].T.reshape(recording.channels, -1, size)
    powers = segments.var(axis=2, dtype=np.float64)
    channel = powers.sum(axis=1).argmax()
    kept = segments[channel, powers[channel] * powers.shape[1] > PAUSE_BELOW * powers[channel].sum()].ravel()
    if len(kept):
        kept = np.clip(np.rint((kept - kept.mean()) * (LEVEL / kept.std())), -32768, 32767)
    return kept.astype(np.float32), recording.rate


def exact_path(model: Model, samples: Floats) -> Path:
    return Path(model, ExactGrid(0, 0).quantizer(), samples)


def _curve(model: Model, befores: Sequence[Floats], stretches: Sequence[Floats]) -> Doubles:
    energies = []
    for before, stretch in zip(befores, stretches, strict=True):
        means = exact_path(model, np.concatenate([before, stretch])).advance().trace[MEAN, len(before) :]
        energies.append(np.square([stretch - means, stretch], dtype=np.float64).reshape(2, -1, POINT_SAMPLES).sum(2))
    errors, signals = np.log10(np.add(energies, 1)).mean(axis=0)
    curve: Doubles = 10 * (errors - signals)
    return curve


def _papers_weights(samples: Floats, rate: int) -> tuple[Floats, Floats]:
    path = exact_path(choose_model("paper", rate), samples)
    stops = range(POINT_SAMPLES, len(samples), POINT_SAMPLES)
    states = np.concatenate([path.advance(stop).states.copy() for stop in stops])
    return states["hidden"][..., :PAPERS_INPUTS], states["output"][:, :PAPERS_UNITS]


def measure_learning(paths: Sequence[str], models: Mapping[str, PredictorChoice], raw: RawFormat | None) -> Learning:
    """On files from all over the list, as far as they have the first one's sample rate."""
    read = [_speech_of(path, raw) for path in paths[:: -(-len(paths) // MOST_FILES)]]
    if not (read := [(speech, rate) for speech, rate in read if len(speech) >= 2 * RUN_SAMPLES]):
        raise AudioError(f"a picture of learning needs a file with {2 * RUN_SAMPLES} samples outside its pauses")
    rate, rng = read[0][1], np.random.default_rng(0)
    speakers = [speech for speech, own_rate in read if own_rate == rate]

    def two_stretches(speech: Floats) -> Floats:
        return speech[rng.integers(len(speech) - 2 * RUN_SAMPLES + 1) :][: 2 * RUN_SAMPLES].reshape(2, -1)

    befores, stretches = zip(*(two_stretches(speakers[run % len(speakers)]) for run in range(RUNS)), strict=True)
    others = [two_stretches(speakers[(run + 1) % len(speakers)])[0] for run in range(RUNS)]
    nothing, curves = [stretch[:0] for stretch in stretches], {}
    for name, choice in models.items():
        with running(choice, rate) as model:
            curves[name] = Curves(*(_curve(model, lead_in, stretches) for lead_in in (nothing, others, befores)))
    return Learning(rate, len(speakers), curves, *_papers_weights(np.concatenate([others[0], stretches[0]]), rate))
