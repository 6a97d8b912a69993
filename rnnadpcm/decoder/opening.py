"""Choosing the decoder that suits a stream."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rnnadpcm.decoder.salvage import Salvager
from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.system.inputs import Input

FrameRange = Callable[[int], tuple[int, int | None]]
"""The start and stop of an excerpt, given the rate. That of a stored file may be known only once it is open."""


@contextmanager
def decoder_for(
    reader: StreamReader,
    frame_range: FrameRange = lambda _: (0, None),
    channel: int | None = None,
    *,
    salvage: bool = False,
) -> Iterator[Decoder]:
    if reader.header.stored:
        from rnnadpcm.decoder.stored import StoredDecoder, open_stored

        with open_stored(reader, salvage=salvage) as audio:
            yield StoredDecoder(reader, audio, *frame_range(audio.rate), channel)
    elif salvage:
        with seekable(reader) as reader:
            yield Salvager(reader, *frame_range(reader.header.layout.rate), channel)
    else:
        yield Decoder(reader, *frame_range(reader.header.layout.rate), channel)


@contextmanager
def seekable(reader: StreamReader) -> Iterator[StreamReader]:
    """A new reader itself or, for a pipe, one of a temporary copy."""
    source = reader.source
    if source.size is not None:
        yield reader
        return
    source.seek(0)
    with source.spooled() as copy:
        yield StreamReader(Input(copy, source.name))
