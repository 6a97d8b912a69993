"""format-signal.md, "The model file", with each predictor's parameters; and the smoothers' and envelope's weights."""

import math
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from .fields import Fields, known, require

MODELS = Path(__file__).parents[2] / "rnnadpcm" / "models"
PAPER_ARCHITECTURE = 3

Sizes = namedtuple("Sizes", "taps echo_taps lags first_lag two_peaks units has_short most_strands")
RNN_SIZES = {
    1: Sizes(16, 64, 128, 20, False, 32, True, 1),
    2: Sizes(32, 64, 256, 37, False, 32, True, 1),
    4: Sizes(16, 64, 128, 20, False, 32, True, 2),
    5: Sizes(32, 64, 256, 37, True, 32, True, 2),
    6: Sizes(32, 128, 384, 52, True, 32, True, 2),
    7: Sizes(32, 256, 768, 104, True, 32, True, 2),
    8: Sizes(16, 64, 128, 20, True, 16, False, 3),
    9: Sizes(16, 64, 256, 37, True, 16, False, 3),
}

# What later architectures have as parameters.
RNN_CONSTANTS = {
    "power_rates": [0.25, 0.5, 0.1, 0.02, 0.02, 0.1, 0.1],
    "average_rates": [0.2, 0.03, 0.004],
    "power_shares": [0.42, 0.28, 0.3, 0.003],
    "trust_shares": [0.6, 0.4, 0.2],
    "echo_taper": [1] * 64,
    "skip_rates": [0, 0],
}
# Names, shape and bounds, in file order.
PAPER = [
    ("spread_rates spread_shares", (4,), 2**-10, 1),
    ("step_share", (), 2**-10, 1),
    ("level_rate", (), 2**-10, 2**-1),
    ("headroom", (), 2**-1, 2**5),
    ("spacing", (), 2**-4, 2),
    ("focus", (), 2**-2, 2**4),
    ("sharpness", (), 2**-4, 2**12),
    ("ridge output_rate hidden_rate damping noise_damping", (), 2**-10, 4),
    ("start_hidden", (3, 5), -16, 16),
    ("start_output", (3,), -16, 16),
]
SMOOTHER = {"hidden": (16, 20), "biases": (16,), "output": (16, 3), "offsets": (3,)}
ENVELOPE = {
    "first": (24, 32),
    "first_biases": (32,),
    "second": (32, 16),
    "second_biases": (16,),
    "output": (2, 16),
    "output_biases": (2,),
}


def rnn_table(units):
    return [
        ("forget short_forget pitch_decay", (), 2**-10, 2**-3),
        ("echo_rate hidden_rate gate_rate spread_rate bias_rate", (), 0, 2**-6),
        ("hidden", (32, units), -16, 16),
        ("gates", (16, units), -16, 16),
        ("spread", (units,), -16, 16),
        ("spread_skip", (32,), -16, 16),
        ("mean_skip", (16,), -16, 16),
    ]


def later_rnn_table(echo_taps):
    return [
        ("power_rates", (7,), 2**-10, 1),
        ("average_rates", (3,), 2**-10, 1),
        ("power_shares", (4,), 2**-10, 1),
        ("trust_shares", (3,), 2**-5, 4),
        ("echo_taper", (echo_taps,), 2**-6, 16),
        ("skip_rates", (2,), 0, 2**-6),
    ]


def find_model(name, embedded):
    if embedded:
        require(embedded[-4:] == name and len(embedded) <= 65536, "model name or size")
        return read_model(embedded)
    built_in = {file[-4:]: file for file in map(Path.read_bytes, MODELS.glob("*.rnam"))}
    known(name in built_in, "built-in model")
    return read_model(built_in[name])


def read_model(data):
    fields = Fields(data)
    require(fields.take(4) == b"RNAM", "magic of the model")
    known(fields.unsigned(8) == 1, "version of the model")
    architecture = fields.unsigned(8)
    if architecture == PAPER_ARCHITECTURE:
        parameters = read_parameters(fields, PAPER)
    else:
        known(architecture in RNN_SIZES, "architecture")
        sizes = RNN_SIZES[architecture]
        parameters = read_parameters(fields, rnn_table(sizes.units))
        if architecture >= 4:
            parameters |= read_parameters(fields, later_rnn_table(sizes.echo_taps))
        else:
            parameters |= {name: np.float32(numbers) for name, numbers in RNN_CONSTANTS.items()}
    fields.checksum(0, 0, "the model")
    require(not fields.left(), "size of the model")
    return SimpleNamespace(architecture=architecture, **parameters)


def read_smoother(number):
    return read_weights(Fields((MODELS / f"smoother-{number}.f16").read_bytes()), SMOOTHER)


def read_envelope_networks():
    fields = Fields((MODELS / "envelope-0.f16").read_bytes())
    return [read_weights(fields, ENVELOPE) for _ in range(4)]


def read_weights(fields, shapes):
    return SimpleNamespace(**read_parameters(fields, [(*entry, -math.inf, math.inf) for entry in shapes.items()]))


def read_parameters(fields, table):
    parameters = {}
    for names, shape, lowest, highest in table:
        for name in names.split():
            numbers = np.frombuffer(fields.take(2 * math.prod(shape)), "<f2").astype(np.float32)
            require(np.all((lowest <= numbers) & (numbers <= highest)), name)
            parameters[name] = numbers.reshape(shape) if shape else numbers[0]
    return parameters
