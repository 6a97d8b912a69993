"""The predictors that a stream may use: their records, their parameters' bounds and their starting states."""

from typing import NamedTuple

import numpy as np

from rnnadpcm import paper_records
from rnnadpcm.records import RLS_START, Predictor, Shape, network_fields, rnn_predictor


class Architecture(NamedTuple):
    code: int
    """Names it in a model file. Predictors that serve only for comparison have 0."""
    predictor: Predictor
    parameters: tuple[tuple[str, float, float], ...]
    """The fields of the shared record that a model sets, in file order, each with its lowest and highest value."""
    start: tuple[tuple[str, object], ...]
    """The fields of the state that do not start at zero. A dot reaches into a nested record."""


WEIGHT_LIMIT = 16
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

SPREAD_BOUNDS = tuple((name, 2**-10, 1) for name, _ in paper_records.SPREAD_CONSTANTS)
SPREAD_START = (("spreads", 20), ("scale", 10))
PAPER = Architecture(
    3,
    paper_records.PAPER,
    (
        *SPREAD_BOUNDS,
        ("level_rate", 2**-10, 2**-1),
        ("headroom", 2**-1, 2**5),
        ("spacing", 2**-4, 2),
        ("focus", 2**-2, 2**4),
        ("sharpness", 2**-4, 2**12),
        *((name, 2**-10, 4) for name in ("ridge", "output_rate", "hidden_rate", "damping", "noise_damping")),
        *((name, -WEIGHT_LIMIT, WEIGHT_LIMIT) for name in ("start_hidden", "start_output")),
    ),
    (*SPREAD_START, ("level", 10000)),
)
ARCHITECTURES = {architecture.code: architecture for architecture in (RNN_NARROW, RNN_WIDE, PAPER)}
