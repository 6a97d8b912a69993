"""Fits a smoother's weights by Adam, to the error that is left in the time domain.

`python -m rnnadpcm.training.smoother FOLDER TUNE OUTPUT` fits one for the speech in FOLDER. OUTPUT must be new, since
released weights never change.
"""

import sys
import warnings
from typing import NamedTuple, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rnnadpcm.corpus.walk import find_recordings
from rnnadpcm.encoder.waveform.lossy import smoother_for
from rnnadpcm.format import smoother
from rnnadpcm.format.kernels.memory import BATCH, VALUE
from rnnadpcm.format.kernels.smoother_memory import SMOOTHER_INPUTS, SMOOTHER_WEIGHTS
from rnnadpcm.format.model import choose_model
from rnnadpcm.format.smoother import estimate_errors
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import DEFAULT_EFFORT, Settings, Tune
from rnnadpcm.system.outputs import open_output
from rnnadpcm.training.adam import descend
from rnnadpcm.training.pieces import sample_corpus
from rnnadpcm.training.rows import random_coding

GROUPS_A_STEP = 4
STEPS = 12000
STEP_SIZE = 0.008
QUIET_WEIGHT = 0.3
"""SNR counts only the loud windows' errors. This gives the quiet ones a say too."""


class Group(NamedTuple):
    """Sixteen windows, with bins first and windows second."""

    inputs: NDArray[np.float16]
    spectra: NDArray[np.complex64]
    errors: Floats
    """In steps, over the hops where two of these windows overlap."""
    weights: Floats


def gather(piece: Floats, rate: int, tune: Tune, rng: np.random.Generator) -> list[Group]:
    encoder, grid = random_coding(piece, rate, choose_model("rnn", rate, quick=tune == "perceptual"), tune, rng)
    path = encoder.search(grid, DEFAULT_EFFORT)
    quantizer, count = path.quantizer, len(encoder.values)
    size, steps = (smoother.WINDOW_SIZES[smoother_for(rate, tune, grid)], quantizer.sample_steps(count))
    kept = estimate_errors(size, np.zeros(1, SMOOTHER_WEIGHTS), path.trace, quantizer, count, keep=True)[1]
    emphasis = (steps**2 / np.mean(steps**2) + QUIET_WEIGHT) * (steps > quantizer.exact_up_to)
    misses, hop = (encoder.values - path.trace[VALUE, :count]) / steps, size // 2
    targets = np.pad(np.array([misses, emphasis], np.float32), ((0, 0), (hop, BATCH * hop + hop)))
    groups = []
    for number, rows in enumerate(kept.swapaxes(2, 3)):
        errors, weights = targets[:, (number * BATCH + 1) * hop : (number + 1) * BATCH * hop].reshape(2, -1, hop)
        spectra = np.ascontiguousarray(rows[..., SMOOTHER_INPUTS:]).view(np.complex64)
        groups.append(Group(rows[..., :SMOOTHER_INPUTS].astype(np.float16), spectra, errors, weights))
    return groups


def gradient(flat: Floats, group: Group) -> Floats:
    """The slope of the weighted squared error."""
    weights, hop = flat.view(SMOOTHER_WEIGHTS)[0], group.errors.shape[1]
    taper = smoother.tables(2 * hop)["sines"][0] * 8
    inputs = group.inputs.reshape(-1, SMOOTHER_INPUTS).astype(np.float32)
    units = np.maximum(inputs @ weights["hidden"].T + weights["biases"], 0)
    gains = (units @ weights["output"] + weights["offsets"]).reshape(group.spectra.shape)
    windows = np.fft.irfft(np.einsum("kfs,kfs->fk", gains, group.spectra)) * taper
    misses = (windows[:-1, hop:] + windows[1:, :hop] - group.errors) * group.weights

    framed = sliding_window_view(np.pad(misses.ravel(), hop), 2 * hop)[::hop]
    by_gain = (np.fft.rfft(framed * taper).T.conj()[..., None] * group.spectra).real.reshape(len(units), -1)
    by_unit = by_gain @ weights["output"].T * (units > 0)
    slopes = np.zeros(1, SMOOTHER_WEIGHTS)
    slopes["hidden"], slopes["biases"] = by_unit.T @ inputs, by_unit.sum(axis=0)
    slopes["output"], slopes["offsets"] = units.T @ by_gain, by_gain.sum(axis=0)
    return slopes.view(np.float32)


def fit(groups: list[Group], steps: int, rng: np.random.Generator) -> Floats:
    flat = rng.normal(0, 0.1, SMOOTHER_WEIGHTS.itemsize // 4).astype(np.float32)

    def next_slopes() -> Floats:
        picked = rng.integers(len(groups), size=GROUPS_A_STEP)
        return sum((gradient(flat, groups[number]) for number in picked), np.zeros_like(flat))

    descend(flat, next_slopes, steps, STEP_SIZE)
    return flat


def main(folder: str, tune: Tune, output: str) -> None:
    rng, groups = np.random.default_rng(0), []
    with open_output(output, overwrite=False) as opened:
        paths = [entry.path for entry in find_recordings([folder])]
        for samples, rate, _ in sample_corpus(paths, rng, warnings.warn).training:
            groups += gather(samples, rate, tune, rng)
        opened.file.write(fit(groups, STEPS, rng).astype("<f2").tobytes())


if __name__ == "__main__":
    main(sys.argv[1], Settings(tune=cast(Tune, sys.argv[2])).tune, sys.argv[3])
