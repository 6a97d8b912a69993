"""Fits the network that predicts the envelope's levels, in closed loop: it sees the levels that it helped to choose.

`python -m rnnadpcm.training.envelope FOLDER...` replaces the built-in weights. Each folder counts alike.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from rnnadpcm.encoder import banded
from rnnadpcm.encoder.level import LevelTracker
from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.encoder.rate import coarseness_for
from rnnadpcm.format import envelope
from rnnadpcm.format.kernels.levels_memory import LEVEL_ROW, LEVEL_WEIGHTS, PAUSE
from rnnadpcm.format.model import choose_model
from rnnadpcm.runtime.arrays import F4, Floats
from rnnadpcm.settings import Layout, Settings

PIECES_A_FOLDER = 150
PIECE_SECONDS = 6
ROUND_STEPS = (500, 2000, 4000, 16000)
ROWS_A_STEP = 512
STEP_SIZE = 0.005
SMOOTH_WITHIN = 0.25
"""A level's loss is its absolute error, which is about what its bits follow, rounded off within this distance."""


class Piece(NamedTuple):
    envelope: envelope.Envelope
    wanted: tuple[Floats, Floats]
    true: tuple[Floats, Floats]
    """As `wanted`, without the slack."""


class Rows(NamedTuple):
    cells: NDArray[np.void]
    lows: Floats
    highs: Floats


def gather(samples: Floats, rate: int, rng: np.random.Generator) -> Piece:
    settings = Settings(value=rng.triangular(0, 4.5, 9))
    levels = LevelTracker(rate, "perceptual").follow(samples, samples[:0])
    encoder = banded.BandedEncoder(samples, levels, Layout(rate, 1, "16"), settings, choose_model("rnn", rate))
    coarseness = coarseness_for(settings.value, "perceptual", rate)
    waveform = encoder.write_all_but_levels(RangeWriter(), coarseness, settings.effort)[0]
    # Other spacings than today's encoder chooses are learned too, since the weights outlive its choices.
    spacing = max(round(waveform.envelope.spacing * 2 ** rng.normal(0, 0.3)), 1)
    waveform = waveform._replace(envelope=waveform.envelope._replace(spacing=spacing))
    return Piece(waveform.envelope, *(encoder.wanted_levels(waveform, slack) for slack in (banded.DETAIL.slack, 0)))


def rows_of(piece: Piece) -> tuple[Rows, int]:
    """What the network sees of a piece with its present weights, and the bytes that the levels take."""
    lows, highs = (envelope.bordered(table).ravel() for table in piece.true)
    writer, cells = RangeWriter(), np.zeros(len(lows), LEVEL_ROW)
    cells["kind"] = -1
    piece.envelope.code(writer.coder, writer.reserve(banded.MOST_BYTES_A_LEVEL * len(cells)), piece.wanted, cells)
    used = cells["kind"] >= 0
    return Rows(cells[used], (lows - cells["anchor"])[used], (highs - cells["anchor"])[used]), len(writer.finish())


def gradient(flat: Floats, rows: Rows) -> Floats:
    """The slope of the levels' loss, plus that of the indices' code length with respect to their scale."""
    weights, inputs = flat.view(LEVEL_WEIGHTS)[0], np.ascontiguousarray(rows.cells["inputs"])
    first = np.maximum(inputs @ weights["first"] + weights["first_biases"], 0)
    second = np.maximum(first @ weights["second"] + weights["second_biases"], 0)
    offsets, spreads = (second @ weights["output"].T + weights["output_biases"]).T
    by_offset = np.clip((offsets - np.clip(offsets, rows.lows, rows.highs)) / SMOOTH_WITHIN, -1, 1)

    roots = np.sqrt(spreads.astype(np.float64) ** 2 + 1)
    edges = np.clip((abs(rows.cells["index"]) + np.array([[-0.5], [0.5]])) * 4 / (spreads + roots), -40, 40)
    edges[1] = np.maximum(edges[1], edges[0] + 1e-3)
    tails = 1 / (1 + np.exp(edges))
    pulls = edges * tails * (1 - tails)
    by_spread = np.clip((pulls[1] - pulls[0]) / (tails[0] - tails[1]), -20, 20) / roots

    by_output = np.stack([by_offset, by_spread.astype(F4)], axis=1)
    by_second = by_output @ weights["output"] * (second > 0)
    by_first = by_second @ weights["second"].T * (first > 0)
    slopes = np.zeros(1, LEVEL_WEIGHTS)
    slopes["first"], slopes["first_biases"] = inputs.T @ by_first, by_first.sum(axis=0)
    slopes["second"], slopes["second_biases"] = first.T @ by_second, by_second.sum(axis=0)
    slopes["output"], slopes["output_biases"] = by_output.T @ second, by_output.sum(axis=0)
    return slopes.view(F4)


def fit(flat: Floats, rows: Rows, steps: int, rng: np.random.Generator) -> None:
    mean, power = np.zeros_like(flat), np.zeros_like(flat)
    for step in range(steps):
        picked = rng.integers(len(rows.cells), size=ROWS_A_STEP)
        slopes = gradient(flat, Rows(rows.cells[picked], rows.lows[picked], rows.highs[picked]))
        mean += 0.1 * (slopes - mean)
        power += 0.01 * (slopes * slopes - power)
        flat -= STEP_SIZE * (1 - step / steps) * mean / (np.sqrt(power) + 1e-9)


def main(folders: list[Path]) -> None:
    rng, pieces = np.random.default_rng(0), []
    for paths in [sorted(folder.iterdir()) for folder in folders] * PIECES_A_FOLDER:
        channels, rate = soundfile.read(paths[rng.integers(len(paths))], dtype="float32", always_2d=True)
        start, channel = rng.integers(max(len(channels) - PIECE_SECONDS * rate, 1)), rng.integers(channels.shape[1])
        samples = channels[start : start + PIECE_SECONDS * rate, channel].copy()
        if samples.min() < samples.max():
            pieces.append(gather(samples, rate, rng))

    weights, networks = envelope.weights(), rng.normal(0, 0.15, (PAUSE + 1, LEVEL_WEIGHTS.itemsize // 4)).astype(F4)
    weights.view(F4)[:] = 0
    for steps in ROUND_STEPS:
        coded = [rows_of(piece) for piece in pieces]
        print(f"{sum(size for _, size in coded):,} bytes of levels", flush=True)
        rows = Rows(*map(np.concatenate, zip(*(rows for rows, _ in coded), strict=True)))
        for kind, network in enumerate(networks):
            own = rows.cells["kind"] == kind
            fit(network, Rows(rows.cells[own], rows.lows[own], rows.highs[own]), steps, rng)
        weights.view(F4)[:] = networks.ravel()
    envelope.WEIGHTS_FILE.write_bytes(networks.astype("<f2").tobytes())


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
