"""Fuzzes model files, and codes harsh signals with models whose parameters lie at the edges of their bounds."""

import contextlib

import numpy as np
from fuzzing import GOLDEN, fuzz, rnnadpcm, sealed

from rnnadpcm.format.grids import RUNGS, ExactGrid, FixedGrid, LossyGrid
from rnnadpcm.format.model import BUILTIN_NAMES, Model, choose_model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.replay import Replay

CHOICES = 32
"""An input is this many bytes of choices, then a model file without its checksum."""
SMALLEST_FLOAT16 = 2.0**-24
SPEECH = rnnadpcm.read(GOLDEN / "long-speech-8k.rna")[0]
MODES = [{"lossless": True}, {"bits": 2}, {"bits": 5}, {"quality": 0}, {"quality": 10}, {"max_error": 4000}]


def at_the_edges(model, choices, random):
    parameters = {}
    for (name, low, high), choice in zip(model.architecture.parameters, choices, strict=False):
        own = model.parameters[name]
        either, sparse = random.choice([low, high], own.shape), random.random(own.shape) < 0.05
        options = [own, low, high, 0, SMALLEST_FLOAT16, either, either * sparse, random.uniform(low, high, own.shape)]
        parameters[name] = np.broadcast_to(options[choice % len(options)], own.shape)
    return Model.from_bytes(Model.from_parameters(model.architecture, parameters).to_bytes())


def harsh_signal(choice, frames, random):
    time = np.arange(frames)
    signals = [
        SPEECH[:frames],
        np.sign(np.sin(time * random.random() * 3)),
        random.uniform(-1, 1, frames),
        (time % 60 == 0) / 32768 + (time % 997 == 0),
        np.sin(time * 0.3) * np.logspace(0, -6, frames),
        np.where(time % 2, -1, 1) * (time % 2000 < 1000) + (time % 63 == 0) / 32768,
    ]
    return np.clip(signals[choice % len(signals)] * 32768, -32768, 32767).astype(np.int16)


def test_one(data):
    choices = data[:CHOICES].ljust(CHOICES, b"\0")
    try:
        model = Model.from_bytes(sealed(data[CHOICES:]))
    except rnnadpcm.StreamError:
        model = choose_model(BUILTIN_NAMES[choices[0] % len(BUILTIN_NAMES)], 0)
    random = np.random.default_rng(list(choices))
    model = at_the_edges(model, choices[5:], random)
    frames = 65536 if choices[1] == 255 else 1 + 16 * choices[1]
    samples = harsh_signal(choices[2], frames, random)
    # An error here, as from the verification, is a finding unless it refuses the settings.
    with contextlib.suppress(rnnadpcm.SettingsError):
        rnnadpcm.encode(samples, 8000, model=model, verify=True, effort=2, **MODES[choices[3] % len(MODES)])

    rungs = random.choice([RUNGS[0], RUNGS[-1]], -(-frames // 64))
    grids = [ExactGrid(-9, 0), ExactGrid(15, 3), FixedGrid(5), LossyGrid(-9, 64, 255, rungs)]
    payloads = [b"", b"\xff" * 6 * frames, random.bytes(frames), b"\x80"]
    Replay(model, grids[choices[4] % 4].quantizer(), frames).advance(RangeReader(payloads[choices[4] // 4 % 4]))


if __name__ == "__main__":
    files = [choose_model(name, 0).to_bytes()[:-4] for name in BUILTIN_NAMES]
    random = np.random.default_rng(0)
    fuzz(test_one, [random.bytes(CHOICES) + file for file in files for _ in range(4)])
