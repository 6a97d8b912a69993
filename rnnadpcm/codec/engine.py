"""The kernels as Python functions: this file allocates and shapes the arrays that they trust."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnnadpcm import records
from rnnadpcm.model import Model
from rnnadpcm.native import Library
from rnnadpcm.records import BATCH, BEAM, CODER, QUANTIZER, RING, SETTLING, SHAPING_TAPS, Predictor, aligned_zeros

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int32]
F4, F8, I4, U1 = map(np.dtype, ("f4", "f8", "i4", "u1"))
NO_LEVELS: Floats = np.zeros(0, F4)

COMMON = Library(
    "",
    (
        ("code_numbers", (CODER, U1, I4, I4, U1)),
        ("put_indices", (CODER, U1, QUANTIZER, F4, F4, F4, I4)),
        ("fit_filters", (F8, F8, F8)),
    ),
)


class Quantizer(NamedTuple):
    """What both ends must know to turn a channel's indices into values."""

    kind: int
    frame_size: int
    steps: Floats
    """One for each frame."""
    unit: float = 1
    exact_up_to: float = 0
    levels: Floats = NO_LEVELS

    def sample_steps(self, count: int) -> Floats:
        return self.steps.repeat(self.frame_size)[:count]

    def arrays(self, rate_weight: float = 0, cutoff: float = 0) -> tuple[NDArray[Any], Floats, Floats]:
        fields = self.kind, self.frame_size, self.unit, self.exact_up_to, rate_weight, cutoff
        return np.array([fields], QUANTIZER), self.levels, self.steps


class Beam(NamedTuple):
    """How hard the search tries."""

    width: int
    rate_weight: float
    """The price of a bit, in squared steps of error."""
    cutoff: float
    """Paths that cost this much more than the best are dropped."""


class Path(NamedTuple):
    """The search's result."""

    indices: Integers
    trace: Floats
    notes: NDArray[Any]


@functools.cache
def _loop(predictor: Predictor, name: str) -> Library:
    both = (predictor.shared, predictor.state, predictor.note, SETTLING, QUANTIZER, F4, F4, F4)
    own = (BEAM, F4, F4, F4, I4, predictor.note) if name == "search" else (CODER, U1, I4)
    return Library(predictor.module, ((name, both + own),))


def _fresh_records(model: Model, width: int) -> list[NDArray[Any]]:
    predictor = model.architecture.predictor
    shared, states = aligned_zeros(1, predictor.shared), aligned_zeros(width, predictor.state)
    shared.view(U1)[:], states[:1].view(U1)[:] = model.starting_records
    return [shared, states, aligned_zeros(RING * width, predictor.note), aligned_zeros(1, SETTLING)]


def _fresh_trace(count: int) -> Floats:
    trace = np.zeros((records.TRACE_ROWS, -(-count // BATCH) * BATCH), F4)
    trace[records.SCALE, count:] = 1
    return trace


def search(
    model: Model, quantizer: Quantizer, samples: Floats, beam: Beam, shaping: Floats, weights: Floats, keep_notes: bool
) -> Path:
    """Choose indices. Each frame has SHAPING_TAPS taps that filter the error, and a weight on its square."""
    predictor, count, frames = model.architecture.predictor, len(samples), len(quantizer.steps)
    assert shaping.shape == (frames, SHAPING_TAPS) and frames == len(weights) == -(-count // quantizer.frame_size)
    memory = aligned_zeros(1, BEAM)
    memory["bids"] = records.DEAD
    path = Path(np.zeros(count, I4), _fresh_trace(count), np.zeros(count * keep_notes, predictor.note))
    both = *_fresh_records(model, beam.width), *quantizer.arrays(beam.rate_weight, beam.cutoff), path.trace
    _loop(predictor, "search").run("search", *both, memory, samples, shaping, weights, path.indices, path.notes)
    return path


@functools.cache
def _smoother(size: int) -> Library:
    return Library("", (("estimate_errors", (*records.smoother_records(size), records.SMOOTHER_WEIGHTS, F4, F4, F4)),))


def estimate_errors(
    tables: NDArray[Any], weights: NDArray[Any], signals: Floats, keep: bool = False
) -> tuple[Floats, Floats]:
    """The smoother's estimate and, if asked, what its network saw: by group of frames, bin, input and frame."""
    size, length = tables["sines"].size, signals.shape[1]
    groups, left = divmod(length, BATCH * size // 2)
    assert left == size // 2 and len(signals) == records.SMOOTHER_SIGNALS
    work, errors = aligned_zeros(1, records.smoother_records(size)[0]), np.zeros(length, F4)
    kept = np.zeros((groups * keep, size // 2 + 1, records.SMOOTHER_INPUTS + 2 * len(signals), BATCH), F4)
    _smoother(size).run("estimate_errors", work, tables, weights, signals, errors, kept)
    return errors, kept


def fit_filters(correlations: Doubles) -> tuple[Doubles, Doubles]:
    """Each frame's prediction-error filter, less its leading 1, and the power that it leaves."""
    taps, residuals = np.zeros((len(correlations), SHAPING_TAPS)), np.zeros(len(correlations))
    COMMON.run("fit_filters", correlations, taps, residuals)
    return taps, residuals


def _code_numbers(coder: NDArray[Any], data: NDArray[np.uint8], numbers: Integers, reading: bool) -> Integers:
    if len(numbers):
        COMMON.run("code_numbers", coder, data, numbers, np.zeros(1024, I4), np.array([reading], U1))
    return numbers


class RangeWriter:
    def __init__(self) -> None:
        self._coder, self._data = np.array([(0, 1 << 63, 0, 0)], CODER), np.zeros(0, U1)

    def _reserve(self, size: int) -> NDArray[np.uint8]:
        used = int(self._coder["position"][0])
        self._data, written = np.empty(used + size + 8, U1), self._data[:used]
        self._data[:used] = written
        return self._data

    def numbers(self, numbers: ArrayLike) -> None:
        """Write a list of numbers from 1 up. The code adapts to each list."""
        array = np.array(numbers, I4)
        _code_numbers(self._coder, self._reserve(80 * len(array)), array, reading=False)

    def indices(self, quantizer: Quantizer, path: Path) -> None:
        data = self._reserve(6 * len(path.indices))
        COMMON.run("put_indices", self._coder, data, *quantizer.arrays(), path.trace, path.indices)

    def finish(self) -> bytes:
        """End on the roundest number in the interval; the reader supplies the zeros."""
        low, _, used, _ = self._coder[0].item()
        number: int = (int.from_bytes(self._data[:used].tobytes()) << 8) - (-low >> 55)
        return number.to_bytes(used + 1).rstrip(b"\0")


class RangeReader:
    def __init__(self, data: bytes) -> None:
        data += bytes(16)
        self._coder = np.array([(int.from_bytes(data[:8]) >> 1, 1 << 63, 0, 0)], CODER)
        self._data = np.frombuffer(data, U1)

    def numbers(self, count: int) -> NDArray[np.int64]:
        return _code_numbers(self._coder, self._data, np.zeros(count, I4), reading=True).astype(np.int64)

    def replay(self, model: Model, quantizer: Quantizer, count: int) -> Floats:
        """Read the indices of `count` samples, and return their trace."""
        assert len(quantizer.steps) == -(-count // quantizer.frame_size) and quantizer.frame_size % BATCH == 0
        trace = _fresh_trace(count)
        both = *_fresh_records(model, 1), *quantizer.arrays(), trace
        _loop(model.architecture.predictor, "replay").run(
            "replay", *both, self._coder, self._data, np.array([count], I4)
        )
        return trace
