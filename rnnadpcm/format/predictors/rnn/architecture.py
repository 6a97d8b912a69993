"""The `rnn` predictor's sizes, memory, and its parameters' bounds."""

import numpy as np

from rnnadpcm.format.kernels.memory import (
    BATCH,
)
from rnnadpcm.format.predictors.architecture import WEIGHT_LIMIT, Architecture, Predictor
from rnnadpcm.format.predictors.parts.memory import RLS_START, rls_memory
from rnnadpcm.runtime.arrays import Field, floats

SIGNED_INPUTS, INPUTS = 16, 32
SHORT_TAPS = 8
OUTPUT_LIMIT = np.float32(16)
NETWORK = ("hidden", "gates", "spread", "spread_skip", "mean_skip")
"""The weights that EM fits."""
CONSTANT_BOUNDS = (
    *((name, 2**-10, 2**-3) for name in ("forget", "short_forget", "pitch_decay")),
    *((name, 0, 2**-6) for name in ("echo_rate", "hidden_rate", "gate_rate", "spread_rate", "bias_rate")),
)
FIRST_TUNING: dict[str, tuple[float, ...]] = {
    # How fast `powers` follow: the error's at four speeds, the sample's, and the misses of pitch and of the network.
    "power_rates": (0.25, 0.5, 0.1, 0.02, 0.02, 0.1, 0.1),
    # The main unit's weights, averaged at these rates, guess almost as well as units with longer memories.
    "average_rates": (0.2, 0.03, 0.004),
    # The first guess at the next error's power, from the fast and medium powers, pitch's and the step's.
    "power_shares": (0.42, 0.28, 0.3, 0.003),
    # The variance by which the linear units trust an error, from the recent power, its own and the step's.
    "trust_shares": (0.6, 0.4, 0.2),
    # How fast each tap of the filter on past errors learns.
    "echo_taper": (1,),
    # How fast the weights that skip the units learn: the mean's and the scale's.
    "skip_rates": (0, 0),
}
"""Set by hand for version 1. Later models carry their own, fitted by `experiments.predictor`."""
TUNING_BOUNDS = (
    *((name, 2**-10, 1) for name in ("power_rates", "average_rates", "power_shares")),
    ("trust_shares", 2**-5, 4),
    ("echo_taper", 2**-6, 16),
    ("skip_rates", 0, 2**-6),
)
STARTING_POWER = 100
"""That of faint noise on the 16-bit scale. The first few samples replace it."""


def rnn_architecture(
    code: int, package: str, taps: int, echo_taps: int, lags: range, pitch_fields: list[Field], units: int = 32
) -> Architecture:
    """`pitch_fields` are what the pitch of this `package` keeps beside its past and its correlations."""
    memory = -(-(lags.stop + 1) // BATCH) * BATCH + BATCH
    pitch = floats([("past", (4, memory)), ("correlations", len(lags)), *pitch_fields], "energy voicing first_lag")
    own = floats(
        [("averages", (3, taps)), ("samples", taps), ("periodic", taps), ("errors", echo_taps),
         ("echo_weights", echo_taps), ("powers", 8)],
        "trust agreement disagreement before now next repeat pitch_power residual loudness "
        "linear short_linear echo base correction stretch mean scale",
    )  # fmt: skip
    parts = [("main", rls_memory(taps)), ("short", rls_memory(SHORT_TAPS)), ("pitch", pitch)]
    snapshot = floats(
        [("inputs", INPUTS), ("signed", SIGNED_INPUTS), ("units", units), ("gates", units), ("taps", taps)],
        "linear base",
    )
    tuning: list[Field] = [(name, len(values)) for name, values in FIRST_TUNING.items() if name != "echo_taper"]
    shapes = (INPUTS, units), (SIGNED_INPUTS, units), (units,), (INPUTS,), (SIGNED_INPUTS,)
    shared = floats(
        [*zip(NETWORK, shapes, strict=True), ("echo_taper", echo_taps), *tuning],
        " ".join(name for name, _, _ in CONSTANT_BOUNDS),
    )
    predictor = Predictor(package, shared, np.dtype(parts + own.descr, align=True), snapshot)

    start: list[tuple[str, object]] = [(name, STARTING_POWER) for name in ("powers", "trust", "pitch.energy")]
    start += [("scale", 10), ("disagreement", 1), ("pitch.voicing", 1), ("pitch.first_lag", lags.start)]
    for unit, size in ("main", taps), ("short", SHORT_TAPS):
        start += [(f"{unit}.inverse", RLS_START * np.eye(size)), (f"{unit}.diagonal", RLS_START)]
    weights = [(name, -WEIGHT_LIMIT, WEIGHT_LIMIT) for name in NETWORK]
    return Architecture(code, predictor, (*CONSTANT_BOUNDS, *weights, *TUNING_BOUNDS), tuple(start), strands=2)


def _first_version(code: int, later: Architecture) -> Architecture:
    parameters = later.parameters[: -len(TUNING_BOUNDS)]
    return later._replace(code=code, parameters=parameters, fixed=tuple(FIRST_TUNING.items()), strands=1)


# The lags span voices from 55 to 400 Hz, at 8 and at 16 kHz.
RNN_8K = rnn_architecture(4, __package__, 16, 64, range(20, 148), [("weights", 128)])
FIRST_8K = _first_version(1, RNN_8K)
FIRST_16K = _first_version(2, rnn_architecture(0, __package__, 32, 64, range(37, 293), [("weights", 256)]))
