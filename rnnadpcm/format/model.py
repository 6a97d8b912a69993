"""Models, which are data: an architecture and its parameters, in a versioned and checksummed file."""

import functools
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnnadpcm.errors import DamagedError, SettingsError, StreamError, UnsupportedError
from rnnadpcm.format.predictors.architecture import Architecture
from rnnadpcm.format.predictors.paper.architecture import PAPER
from rnnadpcm.format.predictors.rnn.architecture import FIRST_8K, FIRST_16K, RNN_8K
from rnnadpcm.format.predictors.rnn_peaks.architecture import PEAKS_16K, PEAKS_24K, PEAKS_48K
from rnnadpcm.format.predictors.rnn_quick.architecture import QUICK_8K, QUICK_16K

ARCHITECTURES = {
    each.code: each
    for each in (FIRST_8K, FIRST_16K, PAPER, RNN_8K, PEAKS_16K, PEAKS_24K, PEAKS_48K, QUICK_8K, QUICK_16K)
}

MAGIC = b"RNAM"
VERSION = 1
MAX_MODEL_BYTES = 65536
WIDE_FROM_HZ = 12000
RNN_FROM_HZ = {"rnn2-8k": 0, "rnn2-16k": WIDE_FROM_HZ, "rnn2-24k": 19000, "rnn2-48k": 30000}
"""The model that `rnn` stands for, from each rate up."""
QUICKER = {"rnn2-8k": "quick-8k", "rnn2-16k": "quick-16k"}
"""The models that take their place where speed counts for more than the last bits."""
BUILTIN_NAMES = (*RNN_FROM_HZ, *QUICKER.values(), "rnn-8k", "rnn-16k", "paper")
"""Streams name these by their checksums, so a released one is never changed or removed."""
MODEL_NAMES = ("rnn", *BUILTIN_NAMES)


@dataclass(frozen=True)
class Model:
    architecture: Architecture = field(compare=False, repr=False)
    values: bytes = field(repr=False)
    """The parameters as little-endian float16."""

    @classmethod
    def from_parameters(cls, architecture: Architecture, parameters: Mapping[str, ArrayLike]) -> Self:
        arrays = [np.clip(np.ravel(parameters[name]), low, high) for name, low, high in architecture.parameters]
        return cls(architecture, np.concatenate(arrays).astype("<f2").tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        if not data.startswith(MAGIC):
            raise UnsupportedError("not an rnnadpcm model")
        if len(data) > MAX_MODEL_BYTES:
            raise UnsupportedError(f"the model is larger than the limit of {MAX_MODEL_BYTES} bytes")
        if len(data) < 10 or _checksum(data[:-4]) != data[-4:]:
            raise DamagedError("the model is cut or damaged: its checksum is wrong")
        if data[4] != VERSION or data[5] not in ARCHITECTURES:
            raise UnsupportedError(f"the model (version {data[4]}, architecture {data[5]}) needs a newer rnnadpcm")
        model = cls(ARCHITECTURES[data[5]], data[6:-4])
        shared, bounds = model.architecture.predictor.shared, model.architecture.parameters
        if len(model.values) != sum(shared[name].itemsize // 2 for name, _, _ in bounds):
            raise DamagedError("the model has the wrong size for its architecture")
        for name, low, high in bounds:
            if not low <= model.parameters[name].min() <= model.parameters[name].max() <= high:
                raise DamagedError(f"the model's {name} is out of bounds")
        return model

    def to_bytes(self) -> bytes:
        body = MAGIC + bytes([VERSION, self.architecture.code]) + self.values
        return body + _checksum(body)

    @functools.cached_property
    def ident(self) -> bytes:
        return self.to_bytes()[-4:]

    @functools.cached_property
    def name(self) -> str:
        return next((name for name in BUILTIN_NAMES if _builtin(name) == self), "custom")

    @property
    def builtin(self) -> bool:
        return self.name in BUILTIN_NAMES

    @functools.cached_property
    def parameters(self) -> dict[str, NDArray[np.float32]]:
        values, parameters = np.frombuffer(self.values, "<f2").astype(np.float32), {}
        for name, _, _ in self.architecture.parameters:
            kind = self.architecture.predictor.shared[name]
            parameters[name], values = values[: kind.itemsize // 4].reshape(kind.shape), values[kind.itemsize // 4 :]
        return parameters

    @functools.cached_property
    def starting_memory(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The bytes of the shared record and of the state, as every channel of every block begins."""
        predictor = self.architecture.predictor
        shared, state = np.zeros(1, predictor.shared), np.zeros(1, predictor.state)
        for name, weights in [*self.architecture.fixed, *self.parameters.items()]:
            shared[name] = weights
        for path, value in self.architecture.start:
            functools.reduce(lambda record, name: record[name], path.split("."), state)[...] = value
        return shared.view(np.uint8), state.view(np.uint8)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


@functools.cache
def _builtin(name: str) -> Model:
    return Model.from_bytes((Path(__file__).parents[1] / "models" / f"{name}.rnam").read_bytes())


def builtin_model(ident: bytes) -> Model:
    for name in BUILTIN_NAMES:
        if _builtin(name).ident == ident:
            return _builtin(name)
    raise UnsupportedError(f"model {ident.hex()} is not in this release; it needs a newer rnnadpcm")


def choose_model(choice: str | os.PathLike[str] | Model, rate: int, quick: bool = False) -> Model:
    """The model that a name or a file stands for. `rnn` is the built-in model for this rate."""
    if isinstance(choice, Model):
        return choice
    if choice == "rnn":
        choice = [name for name, lowest in RNN_FROM_HZ.items() if rate >= lowest][-1]
        choice = QUICKER.get(choice, choice) if quick else choice
    if choice in BUILTIN_NAMES:
        return _builtin(choice)
    return read_model(choice)


def read_model(path: str | os.PathLike[str]) -> Model:
    try:
        with Path(path).open("rb") as file:
            return Model.from_bytes(file.read(MAX_MODEL_BYTES + 1))
    except OSError as error:
        raise SettingsError(f"model {os.fspath(path)!r} is not rnn, paper or a file: {error.strerror}") from error
    except StreamError as error:
        raise type(error)(f"model {os.fspath(path)!r}: {error}") from error


ModelChoice = str | os.PathLike[str] | Model
