"""Whether an existing output is what this run would write. Content decides, since copying changes times."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from rnnadpcm.audio import pcm
from rnnadpcm.audio.reading import RawFormat, open_audio
from rnnadpcm.audio.source import rounded
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.encoder.split import coded_rate
from rnnadpcm.errors import Error, FileError
from rnnadpcm.files.decoding import DecodeOptions, open_decoder, output_format, stream_report
from rnnadpcm.files.encoding import EncodeOptions
from rnnadpcm.files.jobs import Report
from rnnadpcm.format import container
from rnnadpcm.format.container.checksums import pieces_crc
from rnnadpcm.format.model import choose_model
from rnnadpcm.system.inputs import open_input


def confirm_encoded(file: str, target: str, options: EncodeOptions) -> Report:
    """Raise unless `target` is an intact stream of this file's audio, made with these options."""
    try:
        with open_input(target) as stream:
            reader = StreamReader(stream)
            reader.check()
            tags = reader.tags
    except Error as error:
        raise FileError(str(error), remedy="overwrite") from error
    header, end, settings = reader.header, reader.end, options.settings
    lossless = settings.mode == "lossless"
    with open_input(file) as source, open_audio(source, options.raw) as audio:
        model = choose_model(options.model, coded_rate(audio.layout, settings))
        if header.settings != replace(settings, value=round(settings.value * 1000) / 1000):
            raise _stale(target, "it was made with other settings")
        if header.model_ident != model.ident:
            raise _stale(target, "it was made with another model")
        samples = (rounded(chunk, header.layout.depth) for chunk in audio.exact(lossless=lossless))
        if header.layout != replace(audio.layout, depth=header.layout.depth) or pieces_crc(samples) != end.source_crc:
            raise _stale(target, f"{file} has changed")
        if header.sample_format != container.stored_format(audio.sample_format):
            raise _stale(target, f"the sample format of {file} has changed")
        if tags != audio.tags | dict(options.tags):
            raise _stale(target, "its tags differ")
    seconds, size = end.frames / audio.rate, stream.size or 0
    return Report(file, target, "skipped", seconds, size, lossless, warnings=tuple(audio.warnings))


def confirm_decoded(file: str, target: str, options: DecodeOptions) -> Report:
    """Raise unless `target` holds the samples that decoding this stream would write."""
    with open_decoder(file, options) as decoder:
        decoder.check()
        form = output_format(decoder, target, options)
        layout, encoding = form.layout, form.encoding
        try:
            raw = RawFormat(encoding, layout.rate, layout.channels) if form.container == "raw" else None
            with open_input(target) as output, open_audio(output, raw) as audio:
                found = pieces_crc(chunk.astype(np.float32, copy=False) for chunk in audio.chunks)
        except Error as error:
            raise FileError(str(error), remedy="overwrite") from error
        if (audio.rate, audio.channels, audio.sample_format) != (layout.rate, layout.channels, encoding.sample_format):
            raise _stale(target, "it has another format")
        whole = replace(options, container=None, encoding=None) == DecodeOptions()
        # Only an excerpt, or a conversion that rounds, has to be decoded to be known.
        if not (whole and found == decoder.reader.end.decoded_crc):
            written = (pcm.unpack(pcm.pack(piece, encoding), encoding) for piece in decoder.pieces(threads=1))
            if found != pieces_crc(chunk.astype(np.float32, copy=False) for chunk in written):
                raise _stale(target, f"its samples are not those of {file}")
        return stream_report(decoder, target, "skipped")


def confirm_copied(file: str, target: str) -> Report:
    with open_input(file) as source, open_input(target) as copy:
        if any(ours != theirs for ours, theirs in zip_longest(source.pieces(), copy.pieces())):
            raise _stale(target, f"it differs from {file}")
    return Report(file, target, "skipped")


def _stale(target: str, reason: str) -> FileError:
    return FileError(f"{target}: already exists and is stale: {reason}", remedy="overwrite")
