"""The model file, and the smoothers' weights."""

import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from .fields import Fields, require

MODELS = Path(__file__).parents[2] / "rnnadpcm" / "models"
BUILT_IN = ["rnn-8k.rnam", "rnn-16k.rnam", "paper.rnam"]

# Names, shape and bounds, in file order.
RNN = [
    ("forget short_forget pitch_decay", (), 2**-10, 2**-3),
    ("echo_rate hidden_rate gate_rate spread_rate bias_rate", (), 0, 2**-6),
    ("hidden", (32, 32), -16, 16),
    ("gates", (16, 32), -16, 16),
    ("spread spread_skip", (32,), -16, 16),
    ("mean_skip", (16,), -16, 16),
]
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
SMOOTHER = [
    ("hidden", (16, 20), -math.inf, math.inf),
    ("biases", (16,), -math.inf, math.inf),
    ("output", (16, 3), -math.inf, math.inf),
    ("offsets", (3,), -math.inf, math.inf),
]


def find_model(name, embedded):
    files = [embedded] if embedded else [(MODELS / file).read_bytes() for file in BUILT_IN]
    named = [file for file in files if file[-4:] == name]
    require(named, "model name")
    return read_model(named[0])


def read_model(data):
    fields = Fields(data)
    require(fields.take(4) == b"RNAM" and fields.unsigned(8) == 1, "magic or version of the model")
    architecture = fields.unsigned(8)
    require(architecture in (1, 2, 3), "architecture")
    parameters = read_parameters(fields, PAPER if architecture == 3 else RNN)
    fields.checksum(0, 0, "the model")
    require(not fields.left(), "size of the model")
    return SimpleNamespace(architecture=architecture, **parameters)


def read_smoother(number):
    return SimpleNamespace(**read_parameters(Fields((MODELS / f"smoother-{number}.f16").read_bytes()), SMOOTHER))


def read_parameters(fields, table):
    parameters = {}
    for names, shape, lowest, highest in table:
        for name in names.split():
            numbers = np.frombuffer(fields.take(2 * math.prod(shape)), "<f2").astype(np.float32)
            require(np.all((lowest <= numbers) & (numbers <= highest)), name)
            parameters[name] = numbers.reshape(shape) if shape else numbers[0]
    return parameters
