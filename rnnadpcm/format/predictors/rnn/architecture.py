"""The `rnn` predictor's sizes, memory, and its parameters' bounds."""

import functools
from typing import NamedTuple

import numpy as np

from rnnadpcm.format.kernels.memory import (
    BATCH,
)
from rnnadpcm.format.predictors.architecture import WEIGHT_LIMIT, Architecture, Predictor
from rnnadpcm.format.predictors.parts.memory import RLS_START, rls_memory
from rnnadpcm.runtime.arrays import Field, floats


class Shape(NamedTuple):
    """The sizes of an `rnn` predictor."""

    taps: int
    lags: int
    first_lag: int
    units: int


SIGNED_INPUTS = 16
INPUTS = 32
SHORT_TAPS = 8
ECHO_TAPS = 64
OUTPUT_LIMIT = np.float32(16)
RNN_CONSTANTS = "forget short_forget pitch_decay echo_rate hidden_rate gate_rate spread_rate bias_rate"


def network_fields(units: int) -> list[Field]:
    return [("hidden", (INPUTS, units)), ("gates", (SIGNED_INPUTS, units)), ("spread", units),
            ("spread_skip", INPUTS), ("mean_skip", SIGNED_INPUTS)]  # fmt: skip


@functools.cache
def rnn_predictor(shape: Shape) -> Predictor:
    taps, lags, first_lag, units = shape
    memory = -(-(first_lag + lags + 1) // BATCH) * BATCH + BATCH
    pitch = floats([("past", (4, memory)), ("correlations", lags), ("weights", lags)],
                   "energy strength first_lag")  # fmt: skip
    own = floats(
        [("averages", (3, taps)), ("samples", taps), ("periodic", taps), ("errors", ECHO_TAPS),
         ("echo_weights", ECHO_TAPS)],
        "recent fast medium slow level pitch_error surprise trust agreement disagreement now next "
        "linear short_linear echo base correction stretch mean scale",
    )  # fmt: skip
    parts = [("main", rls_memory(taps)), ("short", rls_memory(SHORT_TAPS)), ("pitch", pitch)]
    snapshot = floats(
        [("inputs", INPUTS), ("signed", SIGNED_INPUTS), ("units", units), ("gates", units), ("taps", taps)],
        "linear base",
    )
    shared = floats(network_fields(units), RNN_CONSTANTS)
    return Predictor(__package__, shared, np.dtype(parts + own.descr, align=True), snapshot)


RNN_CONSTANT_BOUNDS = (
    ("forget", 2**-10, 2**-3),
    ("short_forget", 2**-10, 2**-3),
    ("pitch_decay", 2**-10, 2**-3),
    *((name, 0, 2**-6) for name in ("echo_rate", "hidden_rate", "gate_rate", "spread_rate", "bias_rate")),
)


def _rnn(code: int, shape: Shape) -> Architecture:
    predictor = rnn_predictor(shape)
    weights = [(name, -WEIGHT_LIMIT, WEIGHT_LIMIT) for name, _ in network_fields(shape.units)]
    powers = ("recent", "fast", "medium", "slow", "level", "pitch_error", "surprise", "trust", "pitch.energy")
    start: list[tuple[str, object]] = [(name, 100) for name in powers]
    start += [("scale", 10), ("disagreement", 1), ("pitch.strength", 1), ("pitch.first_lag", shape.first_lag)]
    for unit in ("main", "short"):
        taps = predictor.state[unit]["weights"].shape[0]
        start += [(f"{unit}.inverse", RLS_START * np.eye(taps)), (f"{unit}.diagonal", RLS_START)]
    return Architecture(code, predictor, (*RNN_CONSTANT_BOUNDS, *weights), tuple(start))


RNN_NARROW = _rnn(1, Shape(taps=16, lags=128, first_lag=20, units=32))
RNN_WIDE = _rnn(2, Shape(taps=32, lags=256, first_lag=37, units=32))
