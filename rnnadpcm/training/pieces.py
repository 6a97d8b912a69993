"""A bounded random sample of a corpus, split into pieces to learn from and audio to hold back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rnnadpcm.audio.reading import RawFormat
from rnnadpcm.errors import AudioError, Error
from rnnadpcm.files.loading import open_samples
from rnnadpcm.format.model import choose_model
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.system.frame_queue import FrameQueue
from rnnadpcm.system.inputs import open_input

PIECE_SAMPLES = 32768
SHORTEST_PIECE = 1000
KEPT_PIECES = 800
HELD_BACK_PIECES = 100
HOLD_BACK_EVERY = 8
READ_AT_MOST = 4 * KEPT_PIECES
"""No further file is opened after this many pieces. The files are in random order, so they stand for the rest."""


class Piece(NamedTuple):
    samples: Floats
    rate: int
    file: int


@dataclass
class Reservoir:
    """Keeps an even sample of all that it is given."""

    size: int
    pieces: list[Piece] = field(default_factory=list)
    seen: int = 0

    def add(self, piece: Piece, rng: np.random.Generator) -> None:
        self.seen += 1
        if len(self.pieces) < self.size:
            self.pieces.append(piece)
        elif (place := rng.integers(self.seen)) < self.size:
            self.pieces[place] = piece


class Sample(NamedTuple):
    training: list[Piece]
    held_back: list[Piece]
    file_samples: dict[int, int]
    """How long each file is, over all its channels."""


def _pieces_of(path: str, number: int, raw: RawFormat | None) -> Iterator[Piece]:
    with open_input(path) as source, open_samples(source, raw) as (chunks, audio):
        queue, chunks = FrameQueue(audio.channels), iter(chunks)
        while queue.fill(chunks, PIECE_SAMPLES) or len(queue):
            yield from (
                Piece(channel.astype(np.float32), audio.rate, number) for channel in queue.take(PIECE_SAMPLES).T
            )


def sample_corpus(
    paths: Sequence[str], rng: np.random.Generator, warn: Callable[[str], None], raw: RawFormat | None = None
) -> Sample:
    """Hold back every eighth file or, of a lone file, every eighth piece."""
    training, held_back = Reservoir(KEPT_PIECES), Reservoir(HELD_BACK_PIECES)
    lengths: dict[int, int] = {}
    for number in rng.permutation(len(paths)).tolist():
        if training.seen >= READ_AT_MOST:
            break
        try:
            for piece in _pieces_of(paths[number], number, raw):
                if len(piece.samples) >= SHORTEST_PIECE and piece.samples.min() < piece.samples.max():
                    lengths[number] = lengths.get(number, 0) + len(piece.samples)
                    turn = len(lengths) if len(paths) > 1 else training.seen + held_back.seen + 1
                    (held_back if turn % HOLD_BACK_EVERY == 2 else training).add(piece, rng)
        except Error as error:
            warn(f"{error}; it was left out")

    everything = training.pieces + held_back.pieces
    bands = {piece.rate: choose_model("rnn", piece.rate).name for piece in everything}
    band = max(sorted({*bands.values()}), key=[bands[piece.rate] for piece in everything].count, default="")
    kept = [[piece for piece in part.pieces if bands[piece.rate] == band] for part in (training, held_back)]
    if others := sorted(rate for rate in bands if bands[rate] != band):
        warn(f"a model serves one band, so audio at {' and '.join(map(str, others))} Hz was left out")
    if not all(kept):
        raise AudioError("too little speech: training needs at least two files, or one of over five seconds")
    return Sample(kept[0], kept[1], lengths)
