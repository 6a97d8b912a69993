"""Scoring each file with each predictor at each rate, and against other codecs' output."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from rnnadpcm.audio.reading import RawFormat
from rnnadpcm.compare.against import Rival, check_alike
from rnnadpcm.compare.baselines import PredictorChoice, running
from rnnadpcm.compare.listening.clips import Excerpt
from rnnadpcm.compare.metrics import Energies, measure_energies, segment_frames
from rnnadpcm.compare.peers import g726, opus
from rnnadpcm.compare.perception import PESQ_MODES, perceptual_score
from rnnadpcm.compare.recording import Recording, open_recording
from rnnadpcm.compare.results import DEFAULT_BITS, FIGURES, Detail, Rate, Row
from rnnadpcm.compare.round_trip import Rendition, round_trip
from rnnadpcm.corpus.walk import Entry
from rnnadpcm.encoder.bands.split import model_needs
from rnnadpcm.errors import Error
from rnnadpcm.measures import kbps
from rnnadpcm.settings import DEFAULT_EFFORT, Settings, Tune
from rnnadpcm.system.threads import all_cores, run_in_order

PEERS = {"Opus": opus, "G.726": g726}


@dataclass(frozen=True)
class Comparison:
    models: Mapping[str, PredictorChoice]
    """By the names that their rows get."""
    rates: Sequence[Rate] = (Rate(),)
    tune: Tune = "snr"
    effort: int = DEFAULT_EFFORT
    rivals: Sequence[Rival] = ()
    perceptual: Sequence[str] = ()
    """Keys of `perception.SCORERS`."""
    details: bool = False
    """Whether rows keep what a picture of one file needs."""
    raw: RawFormat | None = None
    """Of the originals and the rivals' files that have no header."""
    clip_seconds: int = 0
    """How much of each file is kept to be listened to."""
    peers: bool = False
    """Whether `PEERS` run too, at each rate that the first predictor took."""

    def settings(self, rate: Rate, samples_a_second: int) -> Settings:
        value = DEFAULT_BITS * samples_a_second / 1000 if rate.value is None else rate.value
        return Settings(rate.mode, value, self.effort, self.tune)


class Outcome(NamedTuple):
    """What came of one file."""

    file: str
    rows: list[Row]
    warnings: list[str]
    errors: list[str]
    excerpt: Excerpt | None = None


def compare(entries: Sequence[Entry], comparison: Comparison, jobs: int | None) -> Generator[Outcome, None, None]:
    """Files share the cores, and when they are few, so do the predictors."""
    cores = jobs or all_cores()
    threads = -(-cores // max(len(entries), 1))
    return run_in_order((partial(_compare_file, entry, comparison, threads) for entry in entries), cores)


def _compare_file(entry: Entry, comparison: Comparison, threads: int) -> Outcome:
    if entry.problem:
        return Outcome(entry.path, [], [], [f"{entry.path}: {entry.problem}"])
    try:
        with open_recording(entry.path, comparison.raw) as original:
            return _Trials(entry, original, comparison).run(threads)
    except Error as error:
        return Outcome(entry.path, [], [], [str(error)])


class _Trials:
    """All that is tried on one file. A trial gives a row, or the text of an error."""

    def __init__(self, entry: Entry, original: Recording, comparison: Comparison) -> None:
        self._entry, self._original, self._comparison = entry, original, comparison
        self._warnings = [f"{entry.path}: {warning}" for warning in original.audio.warnings]
        listening = comparison.clip_seconds and original.frames
        self._excerpt = Excerpt(original, comparison.clip_seconds) if listening else None
        if "pesq" in comparison.perceptual and original.rate not in PESQ_MODES:
            self._warnings.append(f"{entry.path}: PESQ is defined at 8000 and 16000 Hz, not {original.rate}")

    def run(self, threads: int) -> Outcome:
        comparison = self._comparison
        trials: list[Callable[[], Row | str]]
        trials = [partial(self._code, name, rate) for rate in comparison.rates for name in comparison.models]
        trials += [partial(self._score_rival, rival) for rival in comparison.rivals]
        with closing(run_in_order(trials, threads)) as coming:
            results = list(coming)
        rows = [result for result in results if isinstance(result, Row)]
        # A rate that one predictor cannot meet is dropped for all, so that their means cover the same files.
        rates = [row.rate for row in rows]
        rows = [row for row in rows if row.rate is None or rates.count(row.rate) == len(comparison.models)]
        errors = dict.fromkeys(result for result in results if isinstance(result, str))
        if comparison.peers:
            leading = [row for row in rows if row.rate and row.model == next(iter(comparison.models))]
            peers = (partial(self._run_peer, name, row) for row in leading for name in PEERS)
            with closing(run_in_order(peers, threads)) as peer_rows:
                rows += filter(None, peer_rows)
        return Outcome(self._entry.path, rows, self._warnings, list(errors), self._excerpt)

    def _code(self, name: str, rate: Rate) -> Row | str:
        original, comparison = self._original, self._comparison
        try:
            settings = comparison.settings(rate, original.rate * original.channels)
            with (
                running(comparison.models[name], *model_needs(original.audio.layout, settings)) as model,
                round_trip(original, model, settings) as rendition,
            ):
                return self._row(name, rate, rendition)
        except Error as error:
            return f"{self._entry.path}: {error}"

    def _score_rival(self, rival: Rival) -> Row | str:
        try:
            path = rival.match(self._entry)
            with open_recording(path, self._comparison.raw) as decoded:
                self._warnings += [f"{path}: {warning}" for warning in decoded.audio.warnings]
                check_alike(self._original, decoded, path)
                return self._row(rival.path, None, Rendition(decoded))
        except Error as error:
            return str(error)

    def _run_peer(self, name: str, ours: Row) -> Row | None:
        """Nobody named this codec, so its failure is only a warning."""
        if not (wanted_kbps := ours.figures["kbps"]):
            return None
        original, title = self._original, f"{name}, for {ours.rate}" if len(self._comparison.rates) > 1 else name
        # Floats may have any scale, and the peers have a fixed one.
        gain = self._excerpt.gain if self._excerpt and original.audio.layout.is_float else 1
        try:
            decoded, setting = PEERS[name](original, wanted_kbps, gain)
            with closing(decoded):
                return self._row(title, None, Rendition(decoded))._replace(setting=setting)
        except Error as error:
            self._warnings.append(f"{self._entry.path}: {name} is left out: {error}")
            return None

    def _row(self, name: str, rate: Rate | None, rendition: Rendition) -> Row:
        original, (decoded, predicted) = self._original, rendition
        energies, size = measure_energies(original, decoded), decoded.coded_bytes
        values = (
            kbps(size, original.frames / original.rate) if size and original.frames else None,
            energies.snr_db(),
            energies.segmental_db(),
            measure_energies(original, predicted).segmental_db() if predicted else None,
        )
        figures = dict(zip(FIGURES, values, strict=True))
        figures |= {score: perceptual_score(score, original, decoded) for score in self._comparison.perceptual}
        detail = _detail(original, rendition, energies) if self._comparison.details and original.frames else None
        return Row(
            self._entry.path, name, rate, figures, detail, self._excerpt.clip(decoded) if self._excerpt else None
        )


def _detail(original: Recording, rendition: Rendition, energies: Energies) -> Detail:
    size, channel = segment_frames(original.rate), int(energies.signal.sum(axis=1).argmax())
    start = int(energies.signal[channel].argmax()) * size
    signal, decoded = (recording.read(start, size)[:, channel] for recording in (original, rendition.decoded))
    predicted = rendition.predicted.read(start, size)[:, channel] if rendition.predicted else None
    powers, segments_db = energies.signal[channel] / size, energies.segments_db()[channel]
    return Detail(original.rate, powers, segments_db, start, signal, decoded, predicted)
