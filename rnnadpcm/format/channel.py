"""The bytes of one predicted channel of one block: its kind, its samples' checksum, and the range-coded rest."""

import zlib

import numpy as np

from rnnadpcm.errors import StreamError
from rnnadpcm.format import smoother
from rnnadpcm.format.grids import GRIDS, Kind, LossyGrid, check, run_in, unfold_signs
from rnnadpcm.format.kernels.memory import MEAN, VALUE
from rnnadpcm.format.model import Model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.replay import TRACE_LAG, Replay
from rnnadpcm.format.scaling import NATIVE_SHIFT, SHIFTS, Scaling
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import Depth


def _checksum(samples: Floats) -> bytes:
    return zlib.crc32(samples.astype("<f4", copy=False).data).to_bytes(4, "little")


def read_channel(data: bytes, frames: int, stop: int, depth: Depth, model: Model, predictions: bool = False) -> Floats:
    """The first `stop` decoded samples or, with `predictions`, what was predicted of each."""
    reader = RangeReader(data[5:])
    shift, offset, runs = unfold_signs(reader.numbers(3)).tolist()
    check(shift + NATIVE_SHIFT in SHIFTS and abs(offset) <= 32768 and 0 <= runs <= frames, "scaling")
    silences = np.cumsum(reader.numbers(2 * runs) - 1)
    count = frames - int(silences[1::2].sum() - silences[::2].sum())
    check(silences.max(initial=0) <= frames and count > 0, "silence")

    grid = GRIDS[Kind(data[0])].read(reader.numbers, count)
    choice, strength = (reader.numbers(2) - 1).tolist() if isinstance(grid, LossyGrid) else (0, 0)
    check(choice < len(smoother.WINDOW_SIZES) and strength <= smoother.MAX_STRENGTH, "smoother")
    quantizer, scaling = grid.quantizer(), Scaling(shift + NATIVE_SHIFT, offset, silences)
    # The smoother sees one window past the last sample that is wanted.
    needed = min(scaling.sounding_before(stop) + smoother.WINDOW_SIZES[choice], count)
    replay = Replay(model, quantizer, run_in(grid) + count)
    trace = replay.advance(reader, run_in(grid) + min(needed + TRACE_LAG, count))[:, run_in(grid) :]
    values = trace[VALUE, :count]
    if strength:
        values[:needed] = smoother.apply(values[:needed], smoother.estimate(trace, quantizer, needed, choice), strength)
    decoded = scaling.restore(values, frames, depth)
    if needed == count and _checksum(decoded) != data[1:5]:
        raise StreamError("a block's bytes are whole, but this machine decodes other samples than the encoder did")
    return (scaling.restore(trace[MEAN, :count], frames, depth) if predictions else decoded)[:stop]
