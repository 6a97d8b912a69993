"""A stream as the input of encoding."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from rnnadpcm.audio.source import Audio, depth_of
from rnnadpcm.decoder.opening import decoder_for
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.files.jobs import Report
from rnnadpcm.format import pcm
from rnnadpcm.measures import kbps
from rnnadpcm.settings import Settings


@contextmanager
def stream_audio(reader: StreamReader, threads: int | None) -> Iterator[Audio]:
    """A stream's samples, tags and metadata, as its source would give them."""
    with decoder_for(reader) as decoder, closing(decoder.pieces(threads)) as pieces:
        layout, sample_format = decoder.header.layout, decoder.header.sample_format
        if sample_format not in pcm.FORMATS and depth_of(sample_format) != layout.depth:
            sample_format = "FLOAT" if layout.is_float else f"PCM_{layout.depth[-2:]}"
        audio = Audio(layout.rate, layout.channels, sample_format, decoder.frames, pieces, warnings=decoder.warnings)
        audio.share(decoder.described())
        yield audio


def stays_as_it_is(reader: StreamReader, settings: Settings) -> bool:
    """Whether a stream, which must be a file, holds no audio, or lossy audio that is no richer than was asked for."""
    header, seconds = reader.header, seconds_of(reader)
    if header.lossless and (not header.stored or header.sample_format in pcm.FORMATS):
        return False
    if settings.mode == header.settings.mode:
        before, now = header.settings.value, round(settings.value, 3)
        if now <= before if settings.mode == "max_error" else now >= before:
            return True
        if settings.mode != "bitrate":
            return False
    return not (settings.mode == "bitrate" and seconds and settings.value < kbps(reader.source.size or 0, seconds))


def copy_report(reader: StreamReader) -> Report:
    """For a stream that stays as it is."""
    source = reader.source
    if not reader.header.layout.rate:
        return Report(source.name, None, "copied", warnings=("it holds nothing that can be read as audio",))
    return Report(source.name, None, "copied", seconds_of(reader), source.size or 0, stored=reader.header.stored)


def is_described(reader: StreamReader) -> bool:
    """Whether a stream may hold metadata."""
    return bool(reader.tags or reader.metadata or reader.header.restores)


def seconds_of(reader: StreamReader) -> float:
    rate = reader.header.layout.rate
    return reader.end.frames / rate if rate else 0
