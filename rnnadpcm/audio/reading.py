"""Opening any audio file or pipe. Content decides the format wherever it can."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rnnadpcm.audio.containers import aiff, au, caf, sphere, wav
from rnnadpcm.audio.containers.header import Header
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata import appended
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.source import Audio
from rnnadpcm.audio.uncompressed import read_uncompressed
from rnnadpcm.format import pcm
from rnnadpcm.system.inputs import Input

_CONTAINERS: dict[Callable[[bytes], bool], Callable[[Lookahead], Header]] = {
    wav.is_wav: wav.read_header,
    sphere.is_sphere: sphere.read_header,
    aiff.is_aiff: aiff.read_header,
    au.is_au: au.read_header,
    caf.is_caf: caf.read_header,
}


class RawFormat(NamedTuple):
    """What a header would have said."""

    encoding: pcm.Encoding
    rate: int
    channels: int


@contextmanager
def open_audio(source: Input, raw: RawFormat | None = None) -> Iterator[Audio]:
    """Uncompressed samples are streamed. Compressed audio is copied out of a pipe first."""
    header = Header(rate=raw.rate, channels=raw.channels, encoding=raw.encoding) if raw else read_header(source)
    if header and header.encoding:
        yield read_uncompressed(source, header, header.encoding)
    else:
        from rnnadpcm.audio.compressed.opening import open_compressed

        with open_compressed(source, header) as audio:
            yield audio


def read_header(source: Input) -> Header | None:
    """None unless the file is in one of our own containers."""
    opening = source.peek(12)
    return next((read(Lookahead(source)) for fits, read in _CONTAINERS.items() if fits(opening)), None)


def read_metadata(source: Input, gap: int | None) -> Metadata:
    """That of an uncompressed or a FLAC file whose audio was taken out at byte `gap`."""
    ahead, header = Lookahead(source), read_header(source)
    if header is None:
        from rnnadpcm.audio.compressed import flac

        metadata = Metadata()
        if ahead.at(start := appended.read_tags(metadata, ahead, 0), len(flac.MAGIC)) == flac.MAGIC:
            flac.read_metadata(metadata, ahead, start)
        return metadata
    if header.size is not None:
        header.start = (header.start if gap is None else gap) - header.size
        header.read_trailer(ahead)
    return header
