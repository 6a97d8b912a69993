"""Training rows, gathered in closed loop: the network learns from the inputs that it will meet while coding."""

from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.rate import coarseness_for
from rnnadpcm.encoder.waveform.channel import ChannelEncoder
from rnnadpcm.encoder.waveform.level import LevelTracker
from rnnadpcm.format.grids import ExactGrid, LossyGrid
from rnnadpcm.format.kernels.memory import HIGH, LOW, MEAN
from rnnadpcm.format.model import RNN_FROM_HZ, Model
from rnnadpcm.format.predictors.rnn_quick.architecture import QUICK_8K, QUICK_16K
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import DEFAULT_EFFORT, Layout, Settings, Tune
from rnnadpcm.training.em import ROW, Rows


class Shares(NamedTuple):
    """How often a piece is coded with white noise, and without loss."""

    white: float
    exact: float


def shares_for(model: Model, rate: int) -> Shares:
    """A quick model serves only the default mode. That splits the highest rates, and so leaves them to the others."""
    if model.architecture.code in (QUICK_8K.code, QUICK_16K.code):
        return Shares(0, 0.02)
    return Shares(0.25, 0.7 if rate >= RNN_FROM_HZ["rnn2-48k"] else 0.2)


def random_coding(
    piece: Floats, rate: int, model: Model, tune: Tune, rng: np.random.Generator
) -> tuple[ChannelEncoder, LossyGrid]:
    """An encoder for a block or less of one channel, and its grid at a random quality."""
    levels = LevelTracker(rate, tune).follow(piece, piece[:0])
    encoder = ChannelEncoder(piece, levels, Layout(rate, 1, "float"), Settings(tune=tune), model)
    return encoder, encoder.waveform.grid(coarseness_for(rng.triangular(0, 4, 10), tune, rate), DEFAULT_EFFORT)


def gather(piece: Floats, rate: int, model: Model, share: float, rng: np.random.Generator) -> Rows:
    """Code a piece in a random mode, and keep a share of its rows."""
    if piece.min() == piece.max():
        return np.zeros(0, ROW)
    shares = shares_for(model, rate)
    encoder, lossy = random_coding(piece, rate, model, "snr" if rng.random() < shares.white else "perceptual", rng)
    grid = ExactGrid(max(lossy.unit, 0), 0) if rng.random() < shares.exact else lossy
    path = encoder.search(grid, DEFAULT_EFFORT, keep_snapshots=True)

    kept = np.flatnonzero(rng.random(len(path.snapshots)) < share)
    snapshots, trace = path.snapshots[kept], path.trace[:, kept]
    rows = np.zeros(len(kept), ROW)
    rows["inputs"], rows["signed"] = snapshots["inputs"], snapshots["signed"]
    for name, edge in ("low", LOW), ("high", HIGH):
        rows[name] = (trace[edge] + (trace[MEAN] - snapshots["linear"])) / snapshots["base"]
    return rows
