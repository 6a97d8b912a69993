"""A predictor from a user's Python file: checked as plain Python, where mistakes have lines, and then compiled."""

import importlib.util
import inspect
import math
import numbers
import re
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rnnadpcm.compare.predictors.linear import LANES, Baseline, baseline
from rnnadpcm.compare.predictors.own.architecture import own_predictor
from rnnadpcm.errors import Error, SettingsError, StreamError
from rnnadpcm.runtime.arrays import Doubles
from rnnadpcm.system.inputs import file_errors

FUNCTIONS = {
    "start": (),
    "predict": ("state",),
    "learn": ("state", "sample", "prediction", "scale"),
    "taps": ("state",),
}
MOST_NUMBERS = 16384
"""The search copies the state whenever a path forks. This holds the matrix of an RLS with 120 taps."""
TRIAL_SAMPLES = 1000 * np.sin(np.arange(64.0) ** 1.5)
TRIAL_SCALE = 100.0
_RAISED, _NOT_FINITE = 1, 2
_FAULTS = {
    _RAISED: "raised an exception on this audio; is an index out of bounds?",
    _NOT_FINITE: "gave NaN or infinity on this audio; does it diverge, or divide by zero in silence?",
}


class OwnPredictor:
    """Making one runs the file."""

    def __init__(self, path: str) -> None:
        if not importlib.util.find_spec("numba"):
            raise Error(f"{path}: a predictor of your own needs Numba: pip install 'rnnadpcm[numba]'")
        self._path = path
        self._names: dict[str, Any] = {"__name__": "predictor", "__file__": path}
        with file_errors(path):
            text = Path(path).read_bytes()
        with self._explained(), warnings.catch_warnings(action="ignore"):
            exec(compile(text, path, "exec"), self._names)
            self._names.setdefault("taps", _no_taps)
            self._check_signatures()
            self._state = self._fresh_state()
            self._rehearse()
            self._first_prediction = self._names["predict"](self._state)
            self._function = _compile(self._names, len(self._state))

    @contextmanager
    def running(self) -> Iterator[Baseline]:
        """A model for one piece of work. Compiled code cannot raise through the kernels, so its faults come after."""
        fault, predictor = np.zeros(1, np.int64), own_predictor(len(self._state))
        state = np.pad(self._state, (0, predictor.state["numbers"].shape[0] - len(self._state)))
        start = {"numbers": state, "next": self._first_prediction, "function": self._function.address}
        try:
            yield baseline(predictor, start | {"fault": fault.ctypes.data})
        except StreamError as error:
            raise Error(
                f"{self._path} predicts differently in the decoder; it must depend on its state alone"
            ) from error
        finally:
            if fault[0]:
                raise Error(f"{self._path} {_FAULTS[fault[0]]}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from numba.core.errors import NumbaError

        try:
            yield
        except SyntaxError as error:
            raise SettingsError(f"{self._path}, line {error.lineno}: {error.msg}") from error
        except NumbaError as error:
            raise SettingsError(_numbas_complaint(error, self._path)) from error
        except (Exception, SystemExit) as error:
            lines = [
                frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self._path
            ]
            place = f"{self._path}, line {lines[-1]}: {type(error).__name__}" if lines else self._path
            raise SettingsError(f"{place}: {' '.join(str(error).split())}") from error

    def _check_signatures(self) -> None:
        for name, parameters in FUNCTIONS.items():
            function = self._names.get(name)
            if not callable(function) or len(inspect.signature(function).parameters) != len(parameters):
                raise TypeError(f"it must define {name}({', '.join(parameters)})")

    def _fresh_state(self) -> Doubles:
        state = self._names["start"]()
        if not (isinstance(state, np.ndarray) and state.ndim == 1 and state.dtype == np.float64):
            raise TypeError("start() must return a flat array of float64, such as np.zeros(36)")
        if not 0 < len(state) <= MOST_NUMBERS:
            raise ValueError(f"the state has {len(state)} numbers, and may have 1 to {MOST_NUMBERS}")
        return state.copy()

    def _rehearse(self) -> None:
        state, changed = self._state.copy(), False
        for sample in TRIAL_SAMPLES:
            prediction, taps = self._names["predict"](state), self._names["taps"](state)
            if not (isinstance(prediction, numbers.Real) and math.isfinite(prediction)):
                raise TypeError(f"predict(state) must return a finite number, not {prediction}")
            if not (isinstance(taps, np.ndarray) and taps.ndim == 1):
                raise TypeError("taps(state) must return a flat array")
            before = state.tobytes()
            result = self._names["learn"](state, sample, prediction, TRIAL_SCALE)
            changed |= state.tobytes() != before
        if result is not None and not changed:
            raise TypeError("learn must change the state in place; what it returns is not used")


def _no_taps(state: Doubles) -> Doubles:
    return state[:0]


def _compile(names: dict[str, Any], size: int) -> Any:
    """What `predictors.own.kernel` calls: it learns from a sample and predicts the next."""
    import numba

    # The file's other functions too, so that these may call them.
    for name, value in list(names.items()):
        if inspect.isfunction(value) and (value.__globals__ is names or name in FUNCTIONS):
            names[name] = numba.njit(value, boundscheck=True, error_model="numpy")
    predict, learn, taps = names["predict"], names["learn"], names["taps"]

    def step(state_at: Any, taps_at: Any, fault_at: Any, sample: float, prediction: float, scale: float) -> float:
        if fault_at[0]:
            return 0
        state = numba.carray(state_at, size)
        try:
            learn(state, np.float64(sample), np.float64(prediction), np.float64(scale))
            following: float = predict(state)
            weights = taps(state)
        except Exception:
            fault_at[0] = _RAISED
            return 0
        total = following
        for i in range(min(len(weights), LANES)):
            taps_at[i] = weights[i]
            total += weights[i]
        if not math.isfinite(total):
            fault_at[0] = _NOT_FINITE
            return 0
        return following

    pointers = [numba.types.CPointer(kind) for kind in (numba.float64, numba.float32, numba.int64)]
    return numba.cfunc(numba.float32(*pointers, *[numba.float32] * 3))(step)


def _numbas_complaint(error: Exception, path: str) -> str:
    """The first sentence and the place of a report that runs to pages."""
    report = re.sub(r"\x1b\[\d*m", "", str(error))
    cause = next(line for line in report.splitlines() if line.strip() and not line.startswith("Failed in"))
    line = re.search(rf'{re.escape(Path(path).name)}", line (\d+)', report)
    return f"{path}{f', line {line[1]}' if line else ''}: Numba cannot compile this: {cause.strip().rstrip(':')}"
