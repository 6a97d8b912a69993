"""A recipe's steps, which are deflated as one stream and cut into records (docs/format.md)."""

import io
import zlib
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import IO, NamedTuple, cast

from rnnadpcm.errors import DamagedError
from rnnadpcm.format.container.fields import MAX_VARINT_BYTES, Fields, sized, varint
from rnnadpcm.format.container.header import MAX_BLOCK_SAMPLES, newer_release
from rnnadpcm.format.container.records import MAX_BODY_BYTES
from rnnadpcm.system.inputs import Input

RAW_DEFLATE = -15
MALFORMED = "the recipe for the source file is malformed"


class Packing(IntEnum):
    LITERAL = 0
    PCM = 1
    FLAC = 2


class Step(NamedTuple):
    """Gives the next bytes of a file from the next frames of its audio."""

    packing: Packing
    frames: int
    details: bytes


def literal(data: bytes) -> Step:
    return Step(Packing.LITERAL, 0, data)


def pack_step(step: Step) -> bytes:
    return bytes([step.packing]) + varint(step.frames) + sized(step.details)


def read_steps(bodies: Iterable[bytes], channels: int) -> Iterator[Step]:
    """From the bodies of a stream's recipe records."""
    source = Input(cast(IO[bytes], _Inflated(iter(bodies))), "the recipe")
    while head := source.peek(1 + 2 * MAX_VARINT_BYTES):
        fields = Fields(head, MALFORMED)
        packing, frames, size = fields.unsigned(1), fields.varint(), fields.varint()
        if packing not in list(Packing):
            raise newer_release(f"packing {packing}")
        if frames * channels > MAX_BLOCK_SAMPLES or size > MAX_BODY_BYTES:
            raise DamagedError(MALFORMED)
        source.read(fields.position)
        yield Step(Packing(packing), frames, Fields(source.read(size), MALFORMED).take(size))


class _Inflated(io.RawIOBase):
    """Never inflates more than is asked for, since a small record can stand for a thousand times its size."""

    def __init__(self, bodies: Iterator[bytes]) -> None:
        self._bodies, self._inflater = bodies, zlib.decompressobj(RAW_DEFLATE)

    def read(self, size: int = -1) -> bytes:
        inflater = self._inflater
        try:
            data = inflater.decompress(inflater.unconsumed_tail, size)
            while not data and not inflater.eof:
                data = inflater.decompress(next(self._bodies), size)
        except (zlib.error, StopIteration) as error:
            raise DamagedError(MALFORMED) from error
        return data
