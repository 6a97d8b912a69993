"""Checking the arguments that several functions take."""

import operator

import numpy as np
from numpy.typing import DTypeLike

from rnnadpcm.errors import SettingsError
from rnnadpcm.format import pcm


def format_of(dtype: DTypeLike) -> str:
    try:
        return pcm.DTYPE_FORMATS[np.dtype(dtype).name]
    except (KeyError, TypeError):
        raise SettingsError(f"dtype must be one of {', '.join(pcm.DTYPE_FORMATS)}, not {dtype}") from None


def threads(jobs: int | None) -> int | None:
    if jobs is not None and (jobs := whole(jobs, "jobs")) < 1:
        raise SettingsError(f"jobs must be at least 1, or None for all cores, not {jobs}")
    return jobs


def whole(number: float, name: str) -> int:
    if hasattr(number, "__index__"):
        return operator.index(number)
    if isinstance(number, float | np.floating) and float(number).is_integer():
        return int(number)
    raise SettingsError(f"{name} must be a whole number, not {number!r}")
