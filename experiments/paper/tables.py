"""Each measurement of docs/paper.md, as the rows of its table. Those that have a figure draw it too."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from experiments.paper import batch, curves, figures, online, parts
from experiments.paper.curves import METHODS, RUN_SAMPLES, Race
from rnnadpcm.compare.baselines import PREDICTOR_NAMES, choose_predictor
from rnnadpcm.compare.metrics import segment_frames
from rnnadpcm.compare.recording import open_recording
from rnnadpcm.compare.results import Rate, Row, summarize
from rnnadpcm.compare.round_trip import round_trip
from rnnadpcm.compare.trials import Comparison, compare
from rnnadpcm.corpus.walk import Entry
from rnnadpcm.errors import AudioError
from rnnadpcm.files.loading import load_audio
from rnnadpcm.format.model import ModelChoice
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import Settings

Table = Iterator[Sequence[str]]
"""The headings, and then the rows."""

PAPERS_RATE = Rate("bits", 4)
EXCERPT_SEGMENTS = 2
TANGENTS = (1, 3, 5, 13, None)
START_SIZES = (0.5, 0.01)
LATE = slice(RUN_SAMPLES // 2, None)


class Experiment:
    def __init__(self, entries: Sequence[Entry], images: Path) -> None:
        self._entries, self._images = entries, images
        loaded = [load_audio(entry.path) for entry in entries]
        self._speech = [(samples[:, 0].copy(), audio.rate) for samples, audio in loaded]
        for entry, (samples, rate) in zip(entries, self._speech, strict=True):
            if len(samples) < max(rate, 2 * RUN_SAMPLES) or samples.min() == samples.max():
                raise AudioError(f"{entry.path}: the experiment needs a second of speech in each file")

    @functools.cached_property
    def _races(self) -> dict[float, Race]:
        scaled = [samples * 32768 for samples, _ in self._speech]
        return {size: Race(scaled, size, np.random.default_rng(0)) for size in START_SIZES}

    def _code(self, entries: Sequence[Entry], models: Mapping[str, ModelChoice], rates: Sequence[Rate]) -> list[Row]:
        outcomes = list(compare(entries, Comparison(models, rates), jobs=None))
        if errors := [error for outcome in outcomes for error in outcome.errors]:
            raise AudioError(errors[0])
        return [row for outcome in outcomes for row in outcome.rows]

    def predictors(self) -> Table:
        """SNR / segmental SNR / prediction gain, in dB"""
        rates = [Rate(), *(Rate("bits", bits) for bits in (2, 3, 4))]
        rows = self._code(self._entries, {name: name for name in PREDICTOR_NAMES}, rates)
        means = {(mean.model, mean.rate): list(mean.figures.values())[1:] for mean in summarize(rows)}
        gains = {
            (name, rate): np.array([row.figures["prediction_gain_db"] for row in rows if row[1:3] == (name, rate)])
            for name, rate in means
        }
        yield "Predictor", *map(str, rates), f"Files with more gain than `lms18`, {PAPERS_RATE}"
        for name in PREDICTOR_NAMES:
            wins = f"{np.sum(gains[name, PAPERS_RATE] > gains['lms18', PAPERS_RATE])} of {len(self._entries)}"
            cells = (" / ".join(f"{figure:.1f}" for figure in means[name, rate]) for rate in rates)
            yield f"`{name}`", *cells, "" if name == "lms18" else wins
        self._draw_predictions()

    def _draw_predictions(self) -> None:
        """From the loudest stretch of the first file."""
        (samples, rate), predicted = self._speech[0], dict[str, Floats]()
        count = EXCERPT_SEGMENTS * segment_frames(rate)
        start = int(np.convolve(np.square(samples), np.ones(count), "valid").argmax())
        with open_recording(self._entries[0].path) as original:
            for name in "lms18", "paper", "rnn":
                settings = Settings(PAPERS_RATE.mode, PAPERS_RATE.value or 0, tune="snr")
                with round_trip(original, choose_predictor(name, rate), settings) as (_, means):
                    assert means
                    predicted[name] = means.read(start, count)[:, 0].astype(np.float32)
        figures.predictions(samples[start : start + count], predicted, rate, self._images)

    def tangents(self) -> Table:
        """EM with K tangents, open loop"""
        race, v = self._races[START_SIZES[0]], np.linspace(-online.REACH, online.REACH, 601, dtype=np.float32)[None]
        constants = race.tuned["EM"]
        # The same learner on inputs so much larger that the units bend.
        louder = float(online.PAPER["headroom"])
        driven = constants | {"headroom": 1, "damping": constants["damping"] * louder**2}
        drawn: dict[str, Floats] = {}
        yield "K", "Largest error of a unit", "Samples to converge", "Late error, dB", "Late error with bent units, dB"
        for count in TANGENTS:
            result, bent = (race.run(online.em_step, each, count) for each in (constants, driven))
            error = np.abs(online.mixture(v, count)[0] - online.sigmoid(v)[0]).max()
            drawn[f"K = {count}" if count else "exact sigmoid"] = result.curve
            lates = (f"{each.curve[LATE].mean():.2f}" for each in (result, bent))
            yield str(count or "exact sigmoid"), f"{error:.3f}", str(result.samples or "never"), *lates
        methods = {name: result.curve for name, result in race.results().items()}
        figures.learning_curves({"EM with K tangents": drawn, "EM and RTRL": methods}, race.trained, self._images)

    def online_learning(self) -> Table:
        """Samples to converge, with the late error in dB and the constants that were chosen"""
        yield "Starting weights", *METHODS
        for size, race in self._races.items():
            yield f"within {size} of 0", *map(_describe, race.results().values())

    def batch_learning(self) -> Table:
        """Batch training of rnn's network, up to EM's loss after 200 steps"""
        rng = np.random.default_rng(0)
        courses = batch.race(batch.gather_rows(self._speech, rng), rng)
        goal = next(each for each in courses["EM"].trainings if each.steps == batch.GOAL_STEPS).saved_bits
        yield "Method", "Steps", "CPU seconds", f"Bits saved a sample by {batch.GOAL_STEPS} steps"
        for name, course in courses.items():
            cost, last = course.cost_of(goal), course.trainings[-1]
            steps, seconds = cost or last[:2]
            saved = next(each.saved_bits for each in course.trainings if each.steps == batch.GOAL_STEPS)
            over = "" if cost else "over "
            yield name, f"{over}{steps:.0f}", f"{over}{seconds:.2f}", f"{saved:.3f}"
        figures.batch_training(courses, goal, self._images)

    def parts_of_rnn(self) -> Table:
        """What each part of rnn adds, at 2 bits a sample"""
        rows = []
        for entry, (_, rate) in zip(self._entries, self._speech, strict=True):
            rows += self._code([entry], parts.stages(rate), [Rate()])
        yield "Predictor", "kbit/s", "SNR, dB", "Segmental SNR, dB", "Prediction gain, dB"
        for mean in summarize(rows):
            yield mean.model, *(f"{figure:.2f}" for figure in mean.figures.values())


def _describe(result: curves.Result) -> str:
    constants = ", ".join(f"{value:.2g}" for value in result.constants.values())
    return f"**{result.samples or 'never'}**, {result.curve[LATE].mean():.1f} dB ({constants})"
