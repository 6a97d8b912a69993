"""Models of listeners, from optional packages, kept clear of the input on which those fail."""

import functools
import math
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from rnnadpcm.compare.metrics import mean_of
from rnnadpcm.compare.recording import Recording
from rnnadpcm.runtime.arrays import Doubles

PIECE_SECONDS = 15
"""`pesq` has room for 50 utterances, and crashes past that."""
PESQ_MODES = {8000: "nb", 16000: "wb"}
_STOI_SHORTEST_S = 0.4
_STOI_REFUSAL = 1e-5
_ZIMTOHRLI_HZ = 48000
_ZIMTOHRLI_SHORTEST_S = 0.25
"""On less than about 0.08 s it writes outside its memory."""
_VISQOL_HZ = {"speech": 16000, "audio": 48000}
"""ViSQOL's modes, whose scales differ. The first serves up to its own rate."""
_one_at_a_time = threading.Lock()
"""`pesq` keeps its state in C globals, and the warning filters belong to the whole process."""


def _pesq(original: Doubles, decoded: Doubles, rate: int) -> float | None:
    import pesq

    if rate not in PESQ_MODES:
        return None
    try:
        return float(pesq.pesq(rate, original, decoded, PESQ_MODES[rate]))
    except (pesq.PesqError, ValueError):
        return None


def _stoi(original: Doubles, decoded: Doubles, rate: int) -> float | None:
    import pystoi

    score = float(pystoi.stoi(original, decoded, rate)) if len(original) > _STOI_SHORTEST_S * rate else None
    return None if score == _STOI_REFUSAL else score


def resampled(pair: tuple[Doubles, Doubles], rate: int, wanted: int) -> list[Doubles]:
    import soxr

    return [samples if rate == wanted else soxr.resample(samples, rate, wanted) for samples in pair]


def _zimtohrli(original: Doubles, decoded: Doubles, rate: int) -> float | None:
    import zimtohrli

    if len(original) < _ZIMTOHRLI_SHORTEST_S * rate:
        return None
    pair = resampled((original, decoded), rate, _ZIMTOHRLI_HZ)
    return float(zimtohrli.mos_from_signals(*(samples.astype(np.float32) for samples in pair)))


@functools.cache
def _visqol_judge(mode: str) -> Any:
    import visqol

    judge = visqol.VisqolApi()
    judge.create(mode=mode)
    return judge


def _visqol(original: Doubles, decoded: Doubles, rate: int) -> float | None:
    mode = "speech" if rate <= _VISQOL_HZ["speech"] else "audio"
    judge, pair = _visqol_judge(mode), resampled((original, decoded), rate, _VISQOL_HZ[mode])
    try:
        return float(judge.measure_from_arrays(*pair, sample_rate=_VISQOL_HZ[mode]).moslqo)
    except (ValueError, IndexError):  # The clip has too little speech.
        return None


SCORERS: dict[str, Callable[[Doubles, Doubles, int], float | None]] = {
    "pesq": _pesq,
    "stoi": _stoi,
    "zimtohrli": _zimtohrli,
    "visqol": _visqol,
}


def perceptual_score(name: str, original: Recording, decoded: Recording) -> float | None:
    """The mean over channels of the mean over equal pieces, leaving out those that cannot be scored."""

    def score(signal: Doubles, copy: Doubles) -> float | None:
        with _one_at_a_time, warnings.catch_warnings(action="ignore"):
            figure = SCORERS[name](signal, copy, original.rate) if signal.any() else None
        return figure if figure is not None and math.isfinite(figure) else None

    count = math.ceil(original.frames / (PIECE_SECONDS * original.rate))
    frames = math.ceil(original.frames / count) if count else 1
    pairs = zip(original.pieces(frames), decoded.pieces(frames), strict=True)
    scores = [list(map(score, signal.T.astype(np.float64), copy.T.astype(np.float64))) for signal, copy in pairs]
    return mean_of(map(mean_of, zip(*scores, strict=True)))
