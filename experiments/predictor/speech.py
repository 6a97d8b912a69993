"""Pieces of speech for a band's model, drawn from the sets of a training folder."""

from collections import Counter
from pathlib import Path

import numpy as np
import soxr

from rnnadpcm.files.loading import load_audio
from rnnadpcm.training.pieces import PIECE_SAMPLES, Piece

BANDS: dict[str, tuple[tuple[int, ...], dict[str, float]]] = {
    "rnn2-8k": ((8000,), {"nb": 0.85, "tel": 0.15}),
    "rnn2-16k": ((16000, 16000, 14700), {"wb": 0.75, "fb": 0.25}),
    "rnn2-24k": ((22050, 24000), {"fb": 1}),
    "rnn2-48k": ((44100, 48000), {"fb": 1}),
}
"""Each model's rates, and the share of its pieces that each set gives. Only `fb` is resampled."""
LEAST_SOUND = 0.5
"""A piece with a smaller share of samples that are not zero is passed over."""


def draw(folder: Path, name: str, count: int, rng: np.random.Generator) -> list[Piece]:
    """A speaker's chance grows only as the root of their number of files, since two are most of the full-band set."""
    rates, shares = BANDS[name]
    pieces: list[Piece] = []
    for subset, share in shares.items():
        paths = sorted((folder / subset).iterdir())
        speakers = [path.stem.rpartition("_")[0] for path in paths]
        counts = Counter(speakers)
        chances = np.array([counts[speaker] ** -0.5 for speaker in speakers])
        wanted = len(pieces) + round(share * count)
        while len(pieces) < wanted:
            number = rng.choice(len(paths), p=chances / chances.sum())
            samples, audio = load_audio(paths[number])
            rate = int(rng.choice(rates)) if subset == "fb" and name != "rnn2-48k" else audio.rate
            length = PIECE_SAMPLES * audio.rate // rate
            samples = samples[rng.integers(max(len(samples) - length, 1)) :][:length, 0]
            samples = np.rint(soxr.resample(samples, audio.rate, rate) * 32768).clip(-32768, 32767) / 32768
            if np.count_nonzero(samples) > LEAST_SOUND * len(samples):
                pieces.append(Piece(samples, rate, number))
    return pieces
