"""Writes the blocks that `format.wide` reads."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.encoder.block import CodedBlock
from rnnadpcm.encoder.lattice import binary_lattice, find_lattice
from rnnadpcm.encoder.range_writer import MOST_BYTES_A_NUMBER, RangeWriter
from rnnadpcm.encoder.spans import SpanCoder
from rnnadpcm.format.container.fields import sized
from rnnadpcm.format.grids import fold_signs
from rnnadpcm.format.model import Model
from rnnadpcm.format.wide import LARGEST, LATTICE, STRETCH, TOP_SCALE, System, bits_of, code_remainders, top_layout
from rnnadpcm.runtime.arrays import F4, F8, I4, U1, Doubles, Floats
from rnnadpcm.settings import Exact, Layout, Samples, Settings

_RARE_SHARE, _HEADROOM = 64, 256
"""The tops reach no further than so many times the size that one sample in so many exceeds. The rest are misses."""


class WideCoder(SpanCoder):
    """Codes the tops as lossless 24-bit audio, where a span is one block."""

    def __init__(self, layout: Layout, settings: Settings, model: Model, block_frames: int | None = None) -> None:
        super().__init__(top_layout(layout), settings, model, block_frames)

    def prepare(
        self, samples: Samples, overhead_bytes: int, following: Samples | None = None, source: Exact | None = None
    ) -> Callable[[], list[CodedBlock]]:
        return partial(self._code_wide, samples)

    def _code_wide(self, samples: Samples) -> list[CodedBlock]:
        tops, parts, seen = np.empty(samples.shape, F4), [], dict[bytes, int]()
        for channel, column in enumerate(samples.T):
            tops[:, channel], data = _split_channel(np.ascontiguousarray(column))
            first = seen.setdefault(data, channel)
            parts.append(sized(bytes([first]) if data and first < channel else data))
        (block,) = super().prepare(tops, 0)()
        return [CodedBlock(b"".join(parts) + block.payload, samples)]


def _split_channel(samples: Exact) -> tuple[Floats, bytes]:
    """Its tops, with full scale at 1, and its remainders."""
    # Any tops would do, since the remainders make up the difference. So no floating-point mishap matters here.
    with np.errstate(all="ignore"):
        plain = np.rint(samples.clip(-1, 1 - 1 / TOP_SCALE) * TOP_SCALE).astype(I4) / TOP_SCALE
        if same_bits(plain.astype(samples.dtype), samples):
            return plain.astype(F4), b""
        values = samples.astype(F8)
        usual = _is_usual(values)
        system = _system_of(samples)
        found = find_lattice(values[usual], samples.dtype, system)
        lattice = found or binary_lattice(np.where(usual, values, 0), system.unit)
        counts = np.where(usual, (values - lattice.offset) / lattice.steps(len(values)), 0)
        tops = (np.rint(counts) if found else np.floor(counts)).clip(-TOP_SCALE, TOP_SCALE - 1).astype(I4)
    halvings = np.zeros(-(-len(samples) // STRETCH), I4) if lattice.halvings is None else lattice.halvings
    for misses in (False, True) if found else (True,):
        writer = RangeWriter()
        writer.numbers([system.unit - System.of(samples.dtype).unit + 1, system.precision, misses + 1])
        writer.numbers(fold_signs(np.diff(halvings, prepend=0)))
        room = writer.reserve(MOST_BYTES_A_NUMBER * len(samples))
        job = {"misses": misses, "prefer_cells": not found}
        if same_bits(code_remainders(writer.coder, room, tops, lattice, system, samples, **job), samples):
            return (tops / TOP_SCALE).astype(F4), LATTICE.pack(lattice.step, lattice.offset) + writer.finish()
    raise AssertionError("the remainders do not give the samples back")


def same_bits(first: Exact, second: Exact) -> bool:
    return np.array_equal(np.ascontiguousarray(first).view(U1), np.ascontiguousarray(second).view(U1))


def _is_usual(values: Doubles) -> NDArray[np.bool_]:
    sizes = np.abs(values)
    sounding = sizes[(sizes > 0) & (sizes < LARGEST)]
    rank = -1 - len(sounding) // _RARE_SHARE
    usual: NDArray[np.bool_] = sizes <= (
        min(_HEADROOM * np.partition(sounding, rank)[rank], LARGEST) if len(sounding) else 0
    )
    return usual


def _system_of(samples: Exact) -> System:
    """The smallest that holds every sample, so that bits which are always 0 cost nothing."""
    native = System.of(samples.dtype)
    ranks = bits_of(samples) & np.iinfo(np.int64).max
    ranks = ranks[ranks > 0]
    if not len(ranks):
        return native
    octaves = np.maximum(ranks >> native.precision - 1, 1) - 1
    digits = ranks - (octaves << native.precision - 1)
    lowest, highest = np.frexp(digits & -digits)[1], np.frexp(digits)[1]
    return System(native.unit + int((octaves + lowest).min()) - 1, int((highest - lowest).max()) + 1)
