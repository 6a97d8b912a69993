"""The bytes of one predicted channel of one block: its kind, its samples' checksum, and the range-coded rest."""

import zlib

import numpy as np

from rnnadpcm.errors import StreamError, UnsupportedError
from rnnadpcm.format import smoother
from rnnadpcm.format.grids import GRIDS, Grid, Kind, LossyGrid, check, run_in, unfold_signs
from rnnadpcm.format.kernels.memory import MEAN, VALUE
from rnnadpcm.format.model import Model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.replay import TRACE_LAG, Replay, strands_for
from rnnadpcm.format.scaling import NATIVE_SHIFT, SHIFTS, Scaling
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import Depth

BODY_START = 5
"""After the kind and the checksum."""


def checksum(samples: Floats) -> bytes:
    return zlib.crc32(samples.astype("<f4", copy=False).data).to_bytes(4, "little")


def verify(decoded: Floats, data: bytes) -> None:
    if checksum(decoded) != data[1:BODY_START]:
        raise StreamError("a block's bytes are whole, but this machine decodes other samples than the encoder did")


def read_scaling(reader: RangeReader, frames: int) -> Scaling:
    shift, offset, runs = unfold_signs(reader.numbers(3)).tolist()
    check(shift + NATIVE_SHIFT in SHIFTS and abs(offset) <= 32768 and 0 <= runs <= frames, "scaling")
    scaling = Scaling(shift + NATIVE_SHIFT, offset, np.cumsum(reader.numbers(2 * runs) - 1))
    check(scaling.silences.max(initial=0) <= frames and scaling.sounding_before(frames) > 0, "silence")
    return scaling


def read_waveform(
    reader: RangeReader, grid: Grid, model: Model, count: int, wanted: int, predictions: bool
) -> tuple[Floats, Floats]:
    """All `count` working values, or their predictions, of which the first `wanted` are right; and the steps."""
    choice, strength = (reader.numbers(2) - 1).tolist() if isinstance(grid, LossyGrid) else (0, 0)
    if choice >= len(smoother.WINDOW_SIZES):
        raise UnsupportedError(f"a block uses smoother {choice}, which needs a newer rnnadpcm")
    check(strength <= smoother.MAX_STRENGTH, "smoother")
    # The smoother sees one window past the last sample that is wanted.
    quantizer, needed = grid.quantizer(), min(wanted + smoother.WINDOW_SIZES[choice], count)
    replay = Replay(model, quantizer, run_in(grid) + count, strands_for(model, quantizer, count))
    trace = replay.advance(reader, run_in(grid) + min(needed + TRACE_LAG, count))[:, run_in(grid) :]
    values = trace[MEAN if predictions else VALUE, :count]
    if strength and not predictions:
        values[:needed] = smoother.apply(values[:needed], smoother.estimate(trace, quantizer, needed, choice), strength)
    return values, quantizer.steps


def read_channel(data: bytes, frames: int, stop: int, depth: Depth, model: Model, predictions: bool = False) -> Floats:
    """The first `stop` decoded samples or, with `predictions`, what was predicted of each."""
    reader = RangeReader(data[BODY_START:])
    scaling = read_scaling(reader, frames)
    count = scaling.sounding_before(frames)
    grid = GRIDS[Kind(data[0])].read(reader.numbers, count)
    values, _ = read_waveform(reader, grid, model, count, scaling.sounding_before(stop), predictions)
    decoded = scaling.restore(values, frames, depth)
    if stop == frames and not predictions:
        verify(decoded, data)
    return decoded[:stop]
