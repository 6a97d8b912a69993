"""`python -m experiments.predictor.online DEV` prints what learning while coding adds, for docs/paper.md."""

from pathlib import Path

import click
import numpy as np

from benchmarks.pages import Manual, table
from experiments.paper.parts import LEARNING
from rnnadpcm.files.loading import load_audio
from rnnadpcm.format.block import BLOCK_FRAMES
from rnnadpcm.format.grids import LONGEST_BLOCK
from rnnadpcm.format.model import Model, choose_model
from rnnadpcm.training.bits import bit_counter
from rnnadpcm.training.pieces import PIECE_SAMPLES, Piece
from rnnadpcm.training.train import train

DB_A_BIT = 6.02


def _files(folder: Path, pattern: str = "*") -> list[Piece]:
    loaded = map(load_audio, sorted(folder.glob(pattern)))
    return [Piece(samples[:, 0].copy(), audio.rate, 0) for samples, audio in loaded]


def _gain_db(pieces: list[Piece], length: int, model: Model) -> float:
    bits = bit_counter([piece._replace(samples=piece.samples[:length]) for piece in pieces], model, exact_share=0)
    frozen = model.parameters | {name: np.zeros_like(model.parameters[name]) for name in LEARNING}
    return DB_A_BIT * (bits(Model.from_parameters(model.architecture, frozen)) - bits(model))


def _refit_gain_db(pieces: list[Piece], model: Model) -> float:
    """The slowest learner: batch EM has many passes over the first half of each piece, and codes the second."""
    gains = []
    for piece in pieces:
        first, second = (piece._replace(samples=half) for half in np.array_split(piece.samples, 2))
        bits = bit_counter([second], model, exact_share=0)
        parts = [
            first._replace(samples=part)
            for part in np.array_split(first.samples, -(-len(first.samples) // PIECE_SAMPLES))
        ]
        refitted = train(model, parts, np.random.default_rng(0), from_scratch=False, threads=1, progress=None)
        gains.append(DB_A_BIT * (bits(model) - bits(refitted)))
    return float(np.mean(gains))


@click.command()
@click.argument("dev", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--update-docs", is_flag=True, help="Replace the table on the page.")
def main(dev: Path, update_docs: bool) -> None:
    narrow, wide = choose_model("rnn", 8000), choose_model("rnn", 16000)
    speech = _files(dev / "nb")
    rows = {
        "Familiar: speech at 8 kHz": (speech, BLOCK_FRAMES, narrow),
        "Familiar: speech at 16 kHz": (_files(dev / "wb"), BLOCK_FRAMES, wide),
        "Unfamiliar: distant microphones at 16 kHz": (_files(dev / "stereo"), BLOCK_FRAMES, wide),
        "Unfamiliar: 48 kHz with the 16 kHz model": (_files(dev / "fb"), BLOCK_FRAMES, wide),
        "Long: whole sides of calls, each in one block": (_files(dev / "tel"), LONGEST_BLOCK, narrow),
        "Long: the 8 kHz files joined, in one block": (
            [Piece(np.concatenate([piece.samples for piece in speech]), 8000, 0)],
            LONGEST_BLOCK,
            narrow,
        ),
    }
    gains = {name: _gain_db(*row) for name, row in rows.items()}
    for name, (pieces, _, model) in list(rows.items())[2:5:2]:
        gains[f"{name}, refitted on its first half"] = _refit_gain_db(pieces, model)
    click.echo(text := table(("Audio", "dB"), ((name, f"{gain:.2f}") for name, gain in gains.items())))
    if update_docs:
        Manual().rewrite("learning_while_coding", text)


if __name__ == "__main__":
    main()
