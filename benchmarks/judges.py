"""Scores a codec on a set of speech by SNR and three models of hearing: PESQ, Zimtohrli and ViSQOL."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

import rnnadpcm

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
    for path in sorted(path for path in folder.iterdir() if path.suffix in (".flac", ".wav"))[::every]:
        samples, rate = soundfile.read(path, dtype="int16", always_2d=True)
        clips.append(Clip(path.stem, samples[: seconds and round(seconds * rate)], rate))
    return clips


def ours(**options: Any) -> Codec:
    def code(samples: Pcm, rate: int) -> tuple[int, Pcm]:
        stream = rnnadpcm.encode(samples, rate, **options)
        return len(stream), rnnadpcm.decode(stream, dtype="int16")[0].reshape(samples.shape)

    return code


def _at(rate: int, own_rate: int, *signals: Signal) -> list[Signal]:
    import soxr

    return [signal if rate == own_rate else soxr.resample(signal, own_rate, rate) for signal in signals]


def snr(original: Signal, decoded: Signal, rate: int) -> float:
    return -10 * float(
        np.log10(max(np.square(original - decoded).sum() / np.square(original).sum(), 10 ** (-BEST_SNR_DB / 10)))
    )


def pesq(original: Signal, decoded: Signal, rate: int) -> float:
    import pesq

    judged_rate, mode = (8000, "nb") if rate == 8000 else (16000, "wb")
    return float(pesq.pesq(judged_rate, *_at(judged_rate, rate, original, decoded), mode))


def zimtohrli(original: Signal, decoded: Signal, rate: int) -> float:
    from zimtohrli import mos_from_signals

    return float(mos_from_signals(*(signal.astype(np.float32) for signal in _at(48000, rate, original, decoded))))


@functools.cache
def _visqol(mode: str) -> Any:
    from visqol import VisqolApi

    judge = VisqolApi()
    judge.create(mode=mode)
    return judge


def visqol(original: Signal, decoded: Signal, rate: int) -> float:
    mode, judged_rate = ("speech", 16000) if rate <= 16000 else ("audio", 48000)
    signals = _at(judged_rate, rate, original, decoded)
    return float(_visqol(mode).measure_from_arrays(*signals, sample_rate=judged_rate).moslqo)


JUDGES = snr, pesq, zimtohrli, visqol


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
