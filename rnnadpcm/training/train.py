"""Rounds of gathering rows and fitting them, and the new model's worth on audio that it has not seen."""

import functools
import itertools
import logging
import math
from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.spans import SpanCoder
from rnnadpcm.format.model import Model, choose_model
from rnnadpcm.measures import centred_energy, energy
from rnnadpcm.settings import DEFAULT_QUALITY, Layout, Settings
from rnnadpcm.system.threads import Progress, run_in_order, thread_count
from rnnadpcm.training import em
from rnnadpcm.training.bits import bit_counter
from rnnadpcm.training.pieces import PIECE_SAMPLES, Piece, Sample
from rnnadpcm.training.rows import gather, shares_for

ROUNDS = (0.05, 0.3, 1, 1, 1)
"""How much work each round does. The first two only get a random network going, and may cost bits for now:
it meets its own outputs as inputs for the first time."""
PIECES_A_ROUND = 600
ROWS_A_PIECE = 2000
STEPS_A_ROUND = 12000
LAST_ROUND_PACE = 0.3
"""The last round, and any that starts from the built-in model, takes smaller steps."""
AMPLE_PIECES = 200
"""A corpus of fewer gets less work in proportion, or the network would learn it by heart."""
TRIAL_PIECES = 30
DIVERGED_BITS = 0.01
"""A round that costs this much more a sample than the one before has diverged, and is dropped. At 48 kHz the guesses
are nearly alike, and a fit can take their weights out of bounds."""


class Gain(NamedTuple):
    """How much smaller than with the built-in model the held-back audio is, at the same SNR, in percent."""

    audio_alone: float
    with_model: float
    """Counting the model's bytes in each file's stream."""
    pays_after_s: float | None
    """The length of stream from which the saving exceeds the model's bytes."""


def train(
    model: Model,
    pieces: list[Piece],
    rng: np.random.Generator,
    from_scratch: bool,
    threads: int | None,
    progress: Progress | None,
) -> Model:
    """A model with the architecture and the constants of the given one."""
    weights, rounds = em.random_weights(rng, model.architecture), ROUNDS if from_scratch else ROUNDS[-2:]
    if not from_scratch:
        weights = {name: model.parameters[name] for name in weights}
    model = Model.from_parameters(model.architecture, model.parameters | weights)
    plenty = min(sum(len(piece.samples) for piece in pieces) / PIECE_SAMPLES / AMPLE_PIECES, 1)
    steps, done = [math.ceil(work * plenty * STEPS_A_ROUND) for work in rounds], itertools.count(1)

    def count_step(_: em.Weights) -> None:
        if progress:
            progress(next(done), sum(steps))

    sounding = [piece for piece in pieces if piece.samples.min() < piece.samples.max()]
    trial = sounding[:: math.ceil(len(sounding) / TRIAL_PIECES)]
    bits = functools.cache(bit_counter(trial, model, shares_for(model, trial[0].rate).exact))
    for number, work in enumerate(rounds):
        rows = _gather_rows(pieces, model, math.ceil(work * plenty * PIECES_A_ROUND), rng, threads)
        pace = LAST_ROUND_PACE if number == len(rounds) - 1 or not from_scratch else 1
        with np.errstate(all="ignore"):
            fitted = em.fit(weights, rows, steps[number], rng, count_step, pace)
        candidate = Model.from_parameters(model.architecture, model.parameters | fitted)
        finite = all(np.isfinite(array).all() for array in fitted.values())
        if finite and (work < 1 or bits(candidate) < bits(model) + DIVERGED_BITS):
            model, weights = candidate, fitted
        else:
            logging.getLogger("rnnadpcm").warning(f"round {number + 1} made the model worse, and was dropped")
    return model


def _gather_rows(
    pieces: list[Piece], model: Model, count: int, rng: np.random.Generator, threads: int | None
) -> em.Rows:
    lengths = np.array([len(piece.samples) for piece in pieces])
    share = min(ROWS_A_PIECE / lengths.mean(), 1)
    chosen = [pieces[i] for i in rng.integers(len(pieces), size=count)]
    jobs = (functools.partial(gather, piece.samples, piece.rate, model, share, rng.spawn(1)[0]) for piece in chosen)
    rows, filled = np.zeros(2 * count * ROWS_A_PIECE, em.ROW), 0
    for gathered in run_in_order(jobs, thread_count(threads, PIECE_SAMPLES)):
        gathered = gathered[: len(rows) - filled]
        rows[filled : filled + len(gathered)] = gathered
        filled += len(gathered)
    rng.shuffle(rows[:filled].view(f"V{em.ROW.itemsize}"))
    return rows[:filled]


def _size_and_snr(pieces: list[Piece], model: Model, quality: float) -> tuple[int, float]:
    size, snrs = 0, []
    for samples, rate, _ in pieces:
        coder = SpanCoder(Layout(rate, 1, "float"), Settings(value=quality), model)
        ((payload, decoded),) = coder.prepare(samples[:, None], 0)()
        signal = samples.astype(np.float64)
        size += len(payload)
        snrs.append(-10 * math.log10(max(energy(signal - decoded[:, 0]) / centred_energy(signal), 1e-10)))
    return size, float(np.mean(snrs))


def measure_gain(model: Model, sample: Sample) -> Gain:
    pieces = sample.held_back
    size, snr = _size_and_snr(pieces, model, DEFAULT_QUALITY)
    builtin = choose_model("rnn", pieces[0].rate)
    sizes, snrs = zip(*(_size_and_snr(pieces, builtin, DEFAULT_QUALITY + step) for step in (-2, 0, 2)), strict=True)
    rival = math.exp(np.interp(snr, snrs, np.log(sizes)))
    model_bytes = len(model.to_bytes())
    carried = model_bytes * sum(len(piece.samples) / sample.file_samples[piece.file] for piece in pieces)
    seconds = sum(len(piece.samples) / piece.rate for piece in pieces)
    pays_after_s = model_bytes * seconds / (rival - size) if size < rival else None
    return Gain(100 * (1 - size / rival), 100 * (1 - (size + carried) / rival), pays_after_s)
