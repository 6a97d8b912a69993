"""The memory layouts that Python and the kernels share. Nothing here imports Numba."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

BATCH = 16
"""Samples whose decisions are settled, and learned from, together."""
DELAY = 32
"""Samples between the end of a batch and its settling. Every path of the search shares what is learned so late."""
RING = 64
"""Samples whose notes are kept: at least BATCH + DELAY."""
MAX_WIDTH = 32
SHAPING_TAPS = 16
INDEX_LIMIT = 1 << 25
"""No quantiser index is larger in magnitude."""
SAMPLE_LIMIT = 65536
"""No value that the predictor sees is larger in magnitude."""
DEAD = np.float32(1e30)
"""The cost of an option that no path offers."""
CACHE_LINE = 64

UNIFORM, VALUE_SET, FIXED_RATE = range(3)
"""The kinds of quantiser."""
MEAN, SCALE, VALUE, LOW, HIGH, OWN_TERM, LATER_TERM = range(7)
"""The rows of a trace: each sample's prediction, its value, its cell's edges and the smoother's two terms."""
TRACE_ROWS = 7

Field = tuple[str, int | tuple[int, ...]]


def floats(vectors: Sequence[Field], scalars: str = "") -> np.dtype[np.void]:
    """A record of float32 arrays and numbers, padded so that an array of them keeps its vectors aligned."""
    fields: list[Any] = [(name, "f4", shape) for name, shape in vectors] + [(name, "f4") for name in scalars.split()]
    return np.dtype([*fields, ("padding", "f4", -np.dtype(fields).itemsize % CACHE_LINE // 4 or 16)], align=True)


def aligned_zeros(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeros that start on a cache line: a vector that straddles two costs two loads."""
    memory = np.zeros(count * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.frombuffer(memory, dtype, count, -memory.ctypes.data % CACHE_LINE)


class Predictor(NamedTuple):
    """The module in `kernels.predictors` that runs a predictor, and the three records that it works on."""

    module: str
    shared: np.dtype[np.void]
    """Constants and weights, common to all paths of the search."""
    state: np.dtype[np.void]
    """What each path remembers. It ends with the prediction: `mean` and `scale`."""
    note: np.dtype[np.void]
    """What is kept of one prediction until it is settled. Its `taps` are the smoother's."""


QUANTIZER = np.dtype(
    [("kind", "i8"), ("frame_size", "i8"), ("unit", "f8"), ("exact_up_to", "f8"), ("rate_weight", "f4"),
     ("cutoff", "f4")],
    align=True,
)  # fmt: skip
"""Where the step is at most `exact_up_to`, values are multiples of `unit`. The last two fields steer the search."""

CODER = np.dtype([("low", "u8"), ("range", "u8"), ("position", "i8"), ("guess", "f8")], align=True)

BEAM = np.dtype(
    [
        ("errors", "f4", (MAX_WIDTH, SHAPING_TAPS)),
        *[(name, "f4", 2 * MAX_WIDTH) for name in ("values", "lows", "highs", "bids", "totals", "ranks")],
        ("indices", "i4", 2 * MAX_WIDTH),
        ("costs", "f4", MAX_WIDTH),
        ("ancestors", "i8", MAX_WIDTH),
        *[(name, "i8", MAX_WIDTH) for name in ("live", "free", "forking", "chosen")],
        ("parents", "i4", (RING, MAX_WIDTH)),
        ("taken", "i4", (RING, MAX_WIDTH)),
        ("predictions", "f4", (RING, MAX_WIDTH, 2)),
    ],
    align=True,
)
"""The search's working memory."""

SETTLING = np.dtype([("slots", "i8", BATCH), ("scores", "f4", (2, BATCH)), ("pending", "f4", 32)], align=True)
"""Where a batch's notes are, its scores, and the smoother's unfinished sums."""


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
RLS_START = np.float32(0.05)
RNN_CONSTANTS = "forget short_forget pitch_decay echo_rate hidden_rate gate_rate spread_rate bias_rate"


def network_fields(units: int) -> list[Field]:
    return [("hidden", (INPUTS, units)), ("gates", (SIGNED_INPUTS, units)), ("spread", units),
            ("spread_skip", INPUTS), ("mean_skip", SIGNED_INPUTS)]  # fmt: skip


def rls_record(taps: int) -> np.dtype[np.void]:
    """A recursive least-squares unit."""
    vectors = [(name, taps) for name in ("weights", "inputs", "direction", "scratch", "diagonal")]
    return floats([("inverse", (taps, taps)), *vectors], "novelty")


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
    parts = [("main", rls_record(taps)), ("short", rls_record(SHORT_TAPS)), ("pitch", pitch)]
    note = floats(
        [("inputs", INPUTS), ("signed", SIGNED_INPUTS), ("units", units), ("gates", units), ("taps", taps)],
        "linear base",
    )
    shared = floats(network_fields(units), RNN_CONSTANTS)
    return Predictor("rnn", shared, np.dtype(parts + own.descr, align=True), note)


SMOOTHER_SIGNALS = 3
SMOOTHER_REACH = 2
"""Bins on either side whose powers the smoother sees."""
SMOOTHER_INPUTS = 2 + SMOOTHER_SIGNALS * (2 * SMOOTHER_REACH + 2)
SMOOTHER_UNITS = 16
SMOOTHER_WEIGHTS = np.dtype(
    [
        ("hidden", "f4", (SMOOTHER_UNITS, SMOOTHER_INPUTS)),
        ("biases", "f4", SMOOTHER_UNITS),
        ("output", "f4", (SMOOTHER_UNITS, SMOOTHER_SIGNALS)),
        ("offsets", "f4", SMOOTHER_SIGNALS),
    ],
    align=True,
)


@functools.cache
def smoother_records(size: int) -> tuple[np.dtype[np.void], np.dtype[np.void]]:
    """The smoother's working memory and its tables, for frames of this size."""
    bins = size // 2 + 1
    rows = {"real": size, "imaginary": size, "spectra": 2 * SMOOTHER_SIGNALS * bins, "logs": SMOOTHER_SIGNALS * bins}
    work = floats([(name, (count, BATCH)) for name, count in (rows | {"inputs": SMOOTHER_INPUTS}).items()])
    return work, np.dtype([("cosines", "f4", size), ("sines", "f4", size), ("reversed", "u4", size)], align=True)
