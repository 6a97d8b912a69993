"""Fits the network that predicts the envelope's levels, in closed loop: it sees the levels that it helped to choose.

`python -m rnnadpcm.training.envelope FOLDER... OUTPUT` writes the weights. Each folder counts alike.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from rnnadpcm.encoder.bands.channel import BandedEncoder
from rnnadpcm.encoder.bands.envelope import MOST_BYTES_A_LEVEL, Wanted, spacings_at, with_slack
from rnnadpcm.encoder.bands.split import model_needs
from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.encoder.rate import coarseness_for
from rnnadpcm.encoder.waveform.level import TalkerTracker
from rnnadpcm.format import envelope
from rnnadpcm.format.kernels.levels_memory import LEVEL_ROW, LEVEL_WEIGHTS
from rnnadpcm.format.model import choose_model
from rnnadpcm.runtime.arrays import F4, Floats
from rnnadpcm.settings import DEFAULT_QUALITY, Layout, Settings
from rnnadpcm.training.adam import descend

PIECES_A_FOLDER = 150
PIECE_SECONDS = 6
ROUND_STEPS = (500, 2000, 4000, 16000)
ROWS_A_STEP = 512
STEP_SIZE = 0.005
SMOOTH_WITHIN = 0.25
"""A level's loss is its absolute error, which is about what its bits follow, rounded off within this distance."""


class Piece(NamedTuple):
    envelope: envelope.Envelope
    wanted: list[Wanted]
    spacings: list[int]


class Rows(NamedTuple):
    cells: NDArray[np.void]
    lows: Floats
    highs: Floats


def gather(samples: Floats, rate: int, rng: np.random.Generator) -> Piece:
    settings = Settings(value=rng.triangular(0, 4.5, 9))
    levels = TalkerTracker(rate, "perceptual").follow(samples, samples[:0])
    layout = Layout(rate, 1, "16")
    encoder = BandedEncoder(samples, levels, layout, settings, choose_model("rnn", *model_needs(layout, settings)))
    coarseness, usual = (coarseness_for(each, "perceptual", rate) for each in (settings.value, DEFAULT_QUALITY))
    coarseness += max(rng.normal(-1, 1.2), 0)  # A low bit rate goes past the scale's end.
    tables = encoder.write_all_but_levels(RangeWriter(), coarseness, settings.effort)[0]
    # Other spacings than today's encoder chooses are learned too, since the weights outlive its choices.
    return Piece(tables, [*encoder.wanted_levels(tables)], spacings_at(coarseness - usual + rng.normal(0, 0.7)))


def rows_of(table: envelope.Table, wanted: Wanted) -> tuple[Rows, Floats]:
    """What the network sees of a table with its present weights, and the levels that it leads to."""
    lows, highs = (envelope.bordered(side).ravel() for side in wanted)
    writer, cells = RangeWriter(), np.zeros(len(lows), LEVEL_ROW)
    cells["paused"] = -1
    levels = table.code(writer.coder, writer.reserve(MOST_BYTES_A_LEVEL * len(cells)), with_slack(table, wanted), cells)
    used = cells["paused"] >= 0
    return Rows(cells[used], (lows - cells["anchor"])[used], (highs - cells["anchor"])[used]), levels


def both_tables(piece: Piece) -> tuple[Rows, Rows]:
    lower, levels = rows_of(piece.envelope.lower_table(piece.spacings[0]), piece.wanted[0])
    return lower, rows_of(piece.envelope.upper_table(levels, piece.spacings[1]), piece.wanted[1])[0]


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
    def next_slopes() -> Floats:
        picked = rng.integers(len(rows.cells), size=ROWS_A_STEP)
        return gradient(flat, Rows(rows.cells[picked], rows.lows[picked], rows.highs[picked]))

    descend(flat, next_slopes, steps, STEP_SIZE)


def main(folders: list[Path], output: Path) -> None:
    rng, pieces = np.random.default_rng(0), []
    for paths in [sorted(folder.iterdir()) for folder in folders] * PIECES_A_FOLDER:
        channels, rate = soundfile.read(paths[rng.integers(len(paths))], dtype="float32", always_2d=True)
        start, channel = rng.integers(max(len(channels) - PIECE_SECONDS * rate, 1)), rng.integers(channels.shape[1])
        samples = channels[start : start + PIECE_SECONDS * rate, channel].copy()
        if samples.min() < samples.max():
            pieces.append(gather(samples, rate, rng))

    weights = envelope.weights().view(F4).reshape(2, 2, -1)
    weights[:], networks = 0, rng.normal(0, 0.15, weights.shape).astype(F4)
    for steps in ROUND_STEPS:
        for tables, pair in zip(zip(*map(both_tables, pieces), strict=True), networks, strict=True):
            rows = Rows(*map(np.concatenate, zip(*tables, strict=True)))
            for paused, network in enumerate(pair):
                own = rows.cells["paused"] == paused
                fit(network, Rows(rows.cells[own], rows.lows[own], rows.highs[own]), steps, rng)
        weights[:] = networks
    with output.open("xb") as file:  # Released weights never change.
        file.write(networks.astype("<f2").tobytes())


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:-1]], Path(sys.argv[-1]))
