"""FLAC frames as a packing: samples and a plan give the frames' bytes again (docs/format-flac.md)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.errors import DamagedError
from rnnadpcm.format.kernels.flac_memory import CONTEXTS, FLOAT_SCRATCH, INTEGER_SCRATCH, SPARE_WORDS, WORK
from rnnadpcm.format.kernels.memory import CODER
from rnnadpcm.format.range_reader import RangeReader, new_tallies
from rnnadpcm.format.recipe.steps import MALFORMED
from rnnadpcm.runtime.arrays import F8, I4, I8, U1, U8, Integers
from rnnadpcm.runtime.loader import Kernel
from rnnadpcm.settings import Exact

DEPTHS = range(4, 33)
MAX_RUN_BYTES = 1 << 23
"""Well over the 2.2 MB of the largest frame that holds its samples plainly."""

_REBUILD = Kernel("rnnadpcm.format.kernels.flac_rebuilder", "rebuild", (WORK, CODER, U1, I4, I4, I8, F8, U8))


def fresh_work(channels: int, bits: int, size: int) -> NDArray[Any]:
    """For `size` bytes of frames."""
    work = np.zeros(1, WORK)
    work["channels"], work["bits"], work["limit"] = channels, bits, 8 * size
    return work


def fresh_scratch() -> tuple[NDArray[Any], NDArray[Any]]:
    return np.empty(INTEGER_SCRATCH, I8), np.empty(FLOAT_SCRATCH, F8)


def word_count(size: int) -> int:
    return -(-size // 8) + SPARE_WORDS


def integers_of(samples: Exact, bits: int) -> Integers:
    if not (samples.min(initial=0) >= -1 and samples.max(initial=0) < 1):
        raise DamagedError(MALFORMED)
    return (samples * 2.0 ** (bits - 1)).astype(I4, order="C")


def write_frames(samples: Exact, plan: bytes) -> bytes:
    """The frames that hold these samples, which are shaped (frames, channels) with full scale at 1."""
    reader = RangeReader(plan)
    bits, size = (reader.numbers(2) - (0, 1)).tolist()
    if bits in DEPTHS and size <= MAX_RUN_BYTES:
        integers = integers_of(samples, bits)
        work, words = fresh_work(samples.shape[1], bits, size), np.zeros(word_count(size), U8)
        _REBUILD(work, reader.coder, reader.data, new_tallies(CONTEXTS), integers, *fresh_scratch(), words)
        if work["frames"] == len(samples) and work["position"] == 8 * size:
            return words.astype(">u8").view(U1)[:size].tobytes()
    raise DamagedError(MALFORMED)
