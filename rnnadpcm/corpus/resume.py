"""Whether an existing output is what this run would write. Content decides, since copying changes times."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from rnnadpcm.audio import signatures
from rnnadpcm.audio.metadata.model import Metadata, parse_extras
from rnnadpcm.audio.reading import RawFormat, open_audio
from rnnadpcm.audio.source import Audio, rounded
from rnnadpcm.corpus.actions import Options
from rnnadpcm.decoder.stream import model_of
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.encoder.bands.split import model_needs
from rnnadpcm.encoder.packets.sizes import packet_sizes
from rnnadpcm.errors import Error, FileError
from rnnadpcm.files import recoding
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.decoding import (
    DecodeOptions,
    gives_original,
    open_decoder,
    output_format,
    stream_report,
    verify_file,
)
from rnnadpcm.files.jobs import Report, Running
from rnnadpcm.format import container, pcm
from rnnadpcm.format.container.checksums import file_crc, pieces_crc
from rnnadpcm.format.container.records import End
from rnnadpcm.format.model import choose_model
from rnnadpcm.system.inputs import open_input


class _Stale(Exception):
    """With the reason."""


def confirm(file: str, target: str, options: Options, running: Running) -> Report:
    """Raise unless `target` is what encoding, decoding or, without options, copying this file would give."""
    try:
        if not Path(target).is_file():
            raise _Stale("it is not a regular file")
        if isinstance(options, DecodeOptions):
            return _confirm_decoded(file, target, options)
        if options is None:
            return _confirm_copied(file, target)
        report = _confirm_encoded(file, target, options)
    except _Stale as reason:
        raise FileError(f"{target}: already exists and is stale: {reason}", remedy="overwrite") from None
    if options.verify:
        verify_file(target, running)
    return report


@contextmanager
def _replaceable() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise FileError(str(error), remedy="overwrite") from error


def _confirm_encoded(file: str, target: str, options: EncodeOptions) -> Report:
    with _replaceable(), open_input(target) as stream:
        reader = StreamReader(stream)
        reader.check()
        header, described = reader.header, Metadata(tags=reader.tags, extras=parse_extras(reader.metadata))
        if header.stored and file_crc(reader.stored_pieces()) != reader.end.file_crc:
            raise _Stale("it is damaged")
    with open_input(file) as source:
        recoded = not options.keeps_bytes and signatures.holds_stream(source)
        if recoded and recoding.stays_as_it_is(old := StreamReader(source), options.settings):
            if options.strip and recoding.is_described(reader):
                raise _Stale("it holds metadata")
            _confirm_copied(file, target)
            return replace(recoding.copy_report(old), output=target, status="skipped", source_bytes=source.size or 0)
        _check_coding(header, options)
        if not dict(options.tags).items() <= described.tags.items():
            raise _Stale("its tags differ")
        report = replace(_skipped(file, target, reader), source_bytes=source.size or 0)
        if header.restores:
            if file_crc(source.pieces()) != reader.end.file_crc:
                raise _Stale(f"{file} has changed")
            return report
        source.rewound()
        with recoding.stream_audio(StreamReader(source), 1) if recoded else open_audio(source, options.raw) as audio:
            _check_audio(audio, header, reader.end, file)
    kept = Metadata() if options.strip else audio
    wanted = Metadata(tags=kept.tags | dict(options.tags), extras=kept.extras)
    if (header.version > 1 or options.strip) and described != wanted:  # Format 1 kept less of a source's tags.
        raise _Stale("its tags differ")
    return replace(report, samples_only=options.keeps_bytes, warnings=tuple(audio.warnings))


def _check_coding(header: container.Header, options: EncodeOptions) -> None:
    settings, raw = options.settings, options.raw
    latency = None if header.stored else settings.latency
    sizes = packet_sizes(header.layout, latency, options.block_frames) if latency else None
    other_settings = (
        header.settings != replace(settings, value=round(settings.value * 1000) / 1000, latency=None)
        or header.packet_frames != (sizes.packet if sizes else 0)
        or (header.restores and not options.keeps_bytes)
        or (header.version > 1 and options.keeps_bytes and not header.restores)
        or (raw and (raw.rate, raw.channels) != (header.layout.rate, header.layout.channels))
        or (raw and container.stored_format(raw.encoding.sample_format) != header.sample_format)
        or (not header.stored and (sizes.block if sizes else options.block_frames) not in (None, header.block_frames))
    )
    if other_settings:
        raise _Stale("it was made with other settings")
    if header.stored or header.model_ident == choose_model(options.model, *model_needs(header.layout, settings)).ident:
        return
    # A family's name, such as rnn, stood for other weights in the release that wrote format 1.
    if header.version > 1 or header.model_data or not model_of(header).name.startswith(f"{options.model}-"):
        raise _Stale("it was made with another model")


def _check_audio(audio: Audio, header: container.Header, end: End, file: str) -> None:
    samples = (rounded(chunk, header.layout.depth) for chunk in audio.exact(header.settings))
    if header.layout != replace(audio.layout, depth=header.layout.depth) or pieces_crc(samples) != end.source_crc:
        raise _Stale(f"{file} has changed")
    if header.sample_format != container.stored_format(audio.sample_format):
        raise _Stale(f"the sample format of {file} has changed")


def _confirm_decoded(file: str, target: str, options: DecodeOptions) -> Report:
    with open_input(file) as source:
        reader = StreamReader(source)
        if gives_original(reader.header, target, options):
            reader.check()
            with open_input(target) as output:
                if file_crc(output.pieces()) != reader.end.file_crc:
                    raise _Stale(f"its bytes are not those that {file} holds")
            return _skipped(file, target, reader)
    with open_decoder(file, options) as decoder:
        decoder.check()
        form = output_format(decoder, target, options)
        layout, encoding = form.layout, form.encoding
        raw = RawFormat(encoding, layout.rate, layout.channels) if form.container == "raw" else None
        with _replaceable(), open_input(target) as output, open_audio(output, raw) as audio:
            found = pieces_crc(chunk.astype(np.float32, copy=False) for chunk in audio.chunks)
        if (audio.rate, audio.channels, audio.sample_format) != (layout.rate, layout.channels, encoding.sample_format):
            raise _Stale("it has another format")
        if options.strip and audio.names():
            raise _Stale("it holds metadata")
        whole = replace(options, container=None, encoding=None, strip=False) == DecodeOptions()
        # Only an excerpt, or a conversion that rounds, has to be decoded to be known.
        if not (whole and found == decoder.reader.end.decoded_crc):
            written = (pcm.unpack(pcm.pack(piece, encoding), encoding) for piece in decoder.pieces(threads=1))
            if found != pieces_crc(chunk.astype(np.float32, copy=False) for chunk in written):
                raise _Stale(f"its samples are not those of {file}")
        return stream_report(decoder, target, "skipped")


def _confirm_copied(file: str, target: str) -> Report:
    with open_input(file) as source, open_input(target) as copy:
        if any(ours != theirs for ours, theirs in zip_longest(source.pieces(), copy.pieces())):
            raise _Stale(f"it differs from {file}")
    return Report(file, target, "skipped")


def _skipped(file: str, target: str, reader: StreamReader) -> Report:
    header, size = reader.header, reader.source.size or 0
    return Report(file, target, "skipped", recoding.seconds_of(reader), size, header.lossless, stored=header.stored)
