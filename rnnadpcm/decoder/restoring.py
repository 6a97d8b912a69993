"""Giving a source file back, byte for byte."""

import zlib
from collections.abc import Callable, Generator, Iterator
from itertools import chain

from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import DamagedError
from rnnadpcm.format.recipe import flac, uncompressed
from rnnadpcm.format.recipe.steps import MALFORMED, Packing, Step, read_steps
from rnnadpcm.settings import Samples
from rnnadpcm.system.frame_queue import FrameQueue

_PACKERS: dict[Packing, Callable[[Samples, bytes], bytes]] = {
    Packing.LITERAL: lambda _, details: details,
    Packing.PCM: uncompressed.pack,
    Packing.FLAC: flac.write_frames,
}


def restored(reader: StreamReader, pieces: Iterator[Samples]) -> Generator[bytes, None, None]:
    """The source's bytes, from a stream in a file and all its decoded samples. Raises at the end if they are wrong."""
    crc = 0
    for data in reader.stored_pieces() if reader.header.stored else _rebuilt(reader, pieces):
        crc = zlib.crc32(data, crc)
        yield data
    if crc != reader.end.file_crc:
        raise DamagedError("the restored bytes are not those of the source file")


def _rebuilt(reader: StreamReader, pieces: Iterator[Samples]) -> Iterator[bytes]:
    waiting = FrameQueue(reader.header.layout.channels)
    for step in _steps(reader):
        if not waiting.fill(pieces, step.frames):
            raise DamagedError(MALFORMED)
        yield _PACKERS[step.packing](waiting.take(step.frames), step.details)
    if waiting.fill(pieces, 1):
        raise DamagedError(MALFORMED)


def _steps(reader: StreamReader) -> Iterator[Step]:
    header, bodies = reader.header, reader.recipe()
    if (first := next(bodies, None)) is None:
        return uncompressed.plain_wav(header.layout, header.sample_format, reader.end.frames)
    return read_steps(chain([first], bodies), header.layout.channels)
