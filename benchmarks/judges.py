"""Scores a codec on a set of speech by SNR and three models of hearing: PESQ, Zimtohrli and ViSQOL."""

import functools
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

import rnnadpcm
from rnnadpcm.api.arrays import audio_of
from rnnadpcm.compare.metrics import measure_energies
from rnnadpcm.compare.perception import PESQ_MODES, SCORERS, resampled
from rnnadpcm.compare.recording import Recording
from rnnadpcm.format import pcm
from rnnadpcm.measures import energy

PIECE_SECONDS = 10
SPEECH_SHARE = 0.3
"""A piece is scored if its RMS is at least this share of its channel's."""
BEST_SNR_DB = 60

Pcm = NDArray[np.int16]
Signal = NDArray[np.float64]
Codec = Callable[[Pcm, int], tuple[int, Pcm]]
"""From samples, shaped (frames, channels), and their rate to the coded size and the decoded samples."""
Judge = Callable[[Signal, Signal, int], float]


class Clip(NamedTuple):
    name: str
    samples: Pcm
    rate: int


class Scores(NamedTuple):
    kbps: float
    """For each channel."""
    names: list[str]
    pieces: Signal
    """A row for each piece that holds speech, and a column for each judge."""


def load(folder: Path, seconds: float | None = None, every: int = 1) -> list[Clip]:
    clips = []
    for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".flac", ".wav"))[::every]:
        samples, rate = soundfile.read(path, dtype="int16", always_2d=True)
        clips.append(Clip(path.stem, samples[: seconds and round(seconds * rate)], rate))
    return clips


def ours(**options: Any) -> Codec:
    def code(samples: Pcm, rate: int) -> tuple[int, Pcm]:
        stream = rnnadpcm.encode(samples, rate, **options)
        return len(stream), rnnadpcm.decode(stream, dtype="int16")[0].reshape(samples.shape)

    return code


def snr(original: Signal, decoded: Signal, rate: int) -> float:
    return -10 * float(np.log10(max(energy(original - decoded) / energy(original), 10 ** (-BEST_SNR_DB / 10))))


def recording(samples: Signal, rate: int) -> Recording:
    frames = samples.reshape(len(samples), -1)
    return Recording(audio_of(frames, rate, None, {}), [frames])


def samples_of(audio: Recording) -> Pcm:
    """This closes it."""
    with closing(audio):
        return pcm.to_integers(audio.read(0, audio.frames), 16).astype(np.int16)


def segmental_snr(original: Signal, decoded: Signal, rate: int) -> float:
    with closing(recording(original, rate)) as before, closing(recording(decoded, rate)) as after:
        figure = measure_energies(before, after).segmental_db()
    return np.nan if figure is None else figure


def _judge(name: str, original: Signal, decoded: Signal, rate: int) -> float:
    figure = SCORERS[name](original, decoded, rate)
    return np.nan if figure is None else figure


def pesq(original: Signal, decoded: Signal, rate: int) -> float:
    """Above 16 kHz, of a copy at that rate."""
    judged_rate = rate if rate in PESQ_MODES else max(PESQ_MODES)
    before, after = resampled((original, decoded), rate, judged_rate)
    return _judge("pesq", before, after, judged_rate)


zimtohrli, visqol, stoi = (functools.partial(_judge, name) for name in ("zimtohrli", "visqol", "stoi"))
JUDGES: tuple[Judge, ...] = snr, pesq, zimtohrli, visqol


def score(clips: Sequence[Clip], codec: Codec, judges: Sequence[Judge] = JUDGES) -> Scores:
    size, seconds, names, rows = 0, 0.0, [], []
    for name, samples, rate in clips:
        used, decoded = codec(samples, rate)
        size, seconds = size + used, seconds + samples.size / rate
        count = max(len(samples) // (PIECE_SECONDS * rate), 1)
        for before, after in zip(samples.T / 32768, decoded.T / 32768, strict=True):
            for original, copy in zip(np.array_split(before, count), np.array_split(after, count), strict=True):
                if original.std() > SPEECH_SHARE * before.std():
                    names.append(name)
                    rows.append([judge(original, copy, rate) for judge in judges])
    return Scores(size / 125 / seconds, names, np.array(rows))
