"""The bytes of one predicted channel of one block: its kind, its samples' checksum, and the range-coded rest."""

import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.codec import smoother
from rnnadpcm.codec.engine import Floats, Path, RangeReader, RangeWriter
from rnnadpcm.codec.grids import GRIDS, KINDS, Grid, Kind, LossyGrid, check, fold_signs, unfold_signs
from rnnadpcm.codec.scaling import NATIVE_SHIFT, SHIFTS, Scaling
from rnnadpcm.errors import StreamError
from rnnadpcm.model import Model
from rnnadpcm.settings import Depth

NO_GAINS = np.zeros(smoother.GAINS, np.int64)


class CodedChannel(NamedTuple):
    data: bytes
    decoded: Floats


def _checksum(samples: Floats) -> bytes:
    return zlib.crc32(samples.astype("<f4", copy=False).data).to_bytes(4, "little")


def write_channel(
    scaling: Scaling, grid: Grid, path: Path, gains: NDArray[np.int64], frames: int, depth: Depth
) -> CodedChannel:
    writer, quantizer = RangeWriter(), grid.quantizer()
    writer.numbers(fold_signs([scaling.shift - NATIVE_SHIFT, scaling.offset, len(scaling.silences) // 2]))
    writer.numbers(np.diff(scaling.silences, prepend=0) + 1)
    for numbers in grid.lists():
        writer.numbers(numbers)
    if isinstance(grid, LossyGrid):
        writer.numbers(fold_signs(gains))
    writer.indices(quantizer, path)
    decoded = scaling.restore(smoother.smooth(path.trace, quantizer, len(path.indices), gains), frames, depth)
    return CodedChannel(bytes([KINDS[type(grid)]]) + _checksum(decoded) + writer.finish(), decoded)


def read_channel(data: bytes, frames: int, depth: Depth, model: Model) -> Floats:
    reader = RangeReader(data[5:])
    shift, offset, runs = unfold_signs(reader.numbers(3)).tolist()
    check(shift + NATIVE_SHIFT in SHIFTS and abs(offset) <= 32768 and 0 <= runs <= frames, "scaling")
    silences = np.cumsum(reader.numbers(2 * runs) - 1)
    count = frames - int(silences[1::2].sum() - silences[::2].sum())
    check(silences.max(initial=0) <= frames and count > 0, "silence")

    grid = GRIDS[Kind(data[0])].read(reader.numbers, count)
    gains = unfold_signs(reader.numbers(smoother.GAINS)) if isinstance(grid, LossyGrid) else NO_GAINS
    check(np.abs(gains).max() <= smoother.MAX_GAIN, "smoother's gain")
    quantizer = grid.quantizer()
    values = smoother.smooth(reader.replay(model, quantizer, count), quantizer, count, gains)
    decoded = Scaling(shift + NATIVE_SHIFT, offset, silences).restore(values, frames, depth)
    if _checksum(decoded) != data[1:5]:
        raise StreamError("a block's bytes are whole, but this machine decodes other samples than the encoder did")
    return decoded
