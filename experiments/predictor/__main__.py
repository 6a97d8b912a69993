"""`python -m experiments.predictor TRAIN NAME OUTPUT` fits the built-in model NAME."""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from experiments.predictor.constants import tuned
from experiments.predictor.speech import draw
from rnnadpcm.format.model import QUICKER, Model, choose_model
from rnnadpcm.format.predictors.rnn.architecture import FIRST_TUNING
from rnnadpcm.system.outputs import open_output
from rnnadpcm.training.bits import bit_counter
from rnnadpcm.training.em import random_weights
from rnnadpcm.training.rows import shares_for
from rnnadpcm.training.train import train

TRAINING_PIECES, TUNING_PIECES = 800, 30
CYCLES = 2
FIRST_SKIP_RATES = (3e-4, 5e-5)
FIRST_TAPS = 48
"""The taper starts flat over these, and falls as one over the lag after them."""


def _from_first_release(name: str) -> Model:
    first, architecture = (
        choose_model("rnn-8k" if name == "rnn2-8k" else "rnn-16k", 0),
        choose_model(name, 0).architecture,
    )
    taper = np.minimum(FIRST_TAPS / (np.arange(architecture.predictor.shared["echo_taper"].shape[0]) + 1), 1)
    start: dict[str, ArrayLike] = {"echo_taper": taper, "skip_rates": FIRST_SKIP_RATES}
    return Model.from_parameters(architecture, {**first.parameters, **FIRST_TUNING, **start})


def main(folder: Path, name: str, output: str) -> None:
    rng, full = np.random.default_rng(0), {quick: full for full, quick in QUICKER.items()}.get(name, name)
    pieces, tuning = draw(folder, full, TRAINING_PIECES, rng), draw(folder, full, TUNING_PIECES, rng)
    if full == name:
        model = _from_first_release(name)
    else:  # A quick model takes the constants of the full one, and a new network.
        architecture = choose_model(name, 0).architecture
        model = Model.from_parameters(
            architecture, choose_model(full, 0).parameters | random_weights(rng, architecture)
        )
        model = train(model, pieces, rng, from_scratch=True, threads=1, progress=None)
    bits = bit_counter(tuning, model, shares_for(model, tuning[0].rate).exact)
    print(
        f"{name}: {bits(model):.4f} bits a sample at first, and {bits(choose_model(name, 0)):.4f} built in", flush=True
    )
    with open_output(output, overwrite=False) as opened:
        for _ in range(CYCLES):
            model = tuned(model, bits)
            print(f"{bits(model):.4f} with tuned constants", flush=True)
            model = train(model, pieces, rng, from_scratch=False, threads=1, progress=None)
            print(f"{bits(model):.4f} after training", flush=True)
        opened.file.write(model.to_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:4])
