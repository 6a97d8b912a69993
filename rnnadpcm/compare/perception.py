"""PESQ and STOI, from optional packages, kept clear of the input on which those fail."""

import math
import threading
import warnings
from collections.abc import Callable

import numpy as np

from rnnadpcm.compare.metrics import mean_of
from rnnadpcm.compare.recording import Recording
from rnnadpcm.runtime.arrays import Doubles

PIECE_SECONDS = 15
"""`pesq` has room for 50 utterances, and crashes past that."""
PESQ_MODES = {8000: "nb", 16000: "wb"}
_STOI_SHORTEST_S = 0.4
_STOI_REFUSAL = 1e-5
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


SCORERS: dict[str, Callable[[Doubles, Doubles, int], float | None]] = {"pesq": _pesq, "stoi": _stoi}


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
