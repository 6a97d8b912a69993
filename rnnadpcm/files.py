"""Whole files and pipes: encoding, decoding, testing and copying one."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rnnadpcm.codec.decoder import Decoder, Salvager
from rnnadpcm.codec.encoder import Encoder
from rnnadpcm.codec.pipeline import Progress
from rnnadpcm.errors import DamagedError, FileError
from rnnadpcm.io import pcm, signatures
from rnnadpcm.io.audio import Audio, clipping_warning
from rnnadpcm.io.container import samples_crc
from rnnadpcm.io.inputs import File, Input, name_of, open_input
from rnnadpcm.io.outputs import is_direct, open_output
from rnnadpcm.io.reading import RawFormat, open_audio
from rnnadpcm.io.stream_reader import StreamReader
from rnnadpcm.io.writing import AudioFormat, choose_encoding, write_audio
from rnnadpcm.model import choose_model
from rnnadpcm.options import DecodeOptions, EncodeOptions
from rnnadpcm.settings import Samples

Status = Literal["encoded", "decoded", "ok", "copied", "skipped", "failed"]


@dataclass(frozen=True)
class Report:
    """What became of one file."""

    file: str
    output: str | None
    status: Status
    seconds: float = 0.0
    stream_bytes: int = 0
    lossless: bool = False
    signal_energy: float = 0.0
    noise_energy: float = 0.0
    warnings: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Running:
    """How to go about a job. None of it changes the bytes."""

    overwrite: bool = False
    threads: int | None = None
    progress: Progress | None = None
    """In seconds of audio."""


def encode_file(file: File, target: File, options: EncodeOptions, running: Running) -> Report:
    if signatures.suffix_of(name_of(target)) in signatures.AUDIO_SUFFIXES:
        raise FileError(f"{name_of(target)}: a stream may not have an audio extension; to encode several files use -o")
    with (
        open_input(file) as source,
        open_output(target, overwrite=running.overwrite, source=source.status) as output,
        open_audio(source, options.raw) as audio,
    ):
        model = choose_model(options.model, audio.rate)
        encoder = Encoder(audio, options.settings, model, verify=options.verify, tags=options.tags)
        totals = encoder.write(output.file, running.threads, running.progress)
    return Report(
        source.name,
        name_of(target),
        "encoded",
        seconds=totals.frames / audio.rate,
        stream_bytes=totals.size,
        lossless=options.settings.mode == "lossless",
        signal_energy=totals.signal_energy,
        noise_energy=totals.noise_energy,
        warnings=tuple(audio.warnings),
    )


def decode_file(file: File, target: File, options: DecodeOptions, running: Running) -> Report:
    with open_decoder(file, options) as decoder:
        form = output_format(decoder, target, options)
        if decoder.header.layout.depth == "float" and form.encoding.bits and not options.encoding:
            decoder.warnings.append(
                f"{form.container} cannot hold floats, so they became {form.encoding.sample_format}"
            )
        if is_direct(target):
            decoder.check()
        with (
            open_output(target, overwrite=running.overwrite, source=decoder.reader.source.status) as output,
            closing(_watched(decoder, running, form.encoding)) as pieces,
        ):
            write_audio(output, form, pieces, decoder.frames)
        report = stream_report(decoder, name_of(target), "decoded")
    if options.start_s and options.duration_s != 0 and not report.seconds:
        return replace(report, warnings=(*report.warnings, f"there is no audio from {options.start_s:g} s on"))
    return report


def verify_file(file: File, running: Running) -> Report:
    """Decode a stream, keep nothing, and check every checksum."""
    with open_decoder(file, DecodeOptions()) as decoder:
        crc = checksum(_watched(decoder, running, None))
        end, lossless = decoder.reader.end, decoder.header.settings.mode == "lossless"
        if crc != end.decoded_crc or (lossless and crc != end.source_crc):
            raise DamagedError("the decoded samples are not those that the encoder recorded")
        return stream_report(decoder, None, "ok")


def copy_file(file: File, target: File, running: Running) -> Report:
    with open_input(file) as source, open_output(target, overwrite=running.overwrite, source=source.status) as output:
        output.file.writelines(source.pieces())
    return Report(source.name, name_of(target), "copied")


def load_audio(file: File) -> tuple[Samples, Audio]:
    """All the samples of an audio file or of a stream, with its rate, sample format, tags and warnings."""
    with open_input(file) as source, open_samples(source) as (pieces, audio):
        return np.concatenate([np.empty((0, audio.channels), np.float32), *pieces]), audio


@contextmanager
def open_samples(source: Input, raw: RawFormat | None = None) -> Iterator[tuple[Iterable[Samples], Audio]]:
    """As `load_audio`, but in pieces. `raw` describes the file only if it has no header."""
    if signatures.is_stream(source.peek(4)):
        decoder = Decoder(StreamReader(source))
        header, layout = decoder.header, decoder.header.layout
        audio = Audio(layout.rate, layout.channels, header.sample_format, tags=dict(header.tags))
        yield decoder.pieces(threads=1), audio
    else:
        with open_audio(source, raw if signatures.may_be_raw(source.name, source.peek(16)) else None) as audio:
            yield audio.samples(), audio


@contextmanager
def open_decoder(file: File, options: DecodeOptions) -> Iterator[Decoder]:
    with open_input(file) as source, ExitStack() as stack:
        if options.salvage and source.size is None:
            source = Input(stack.enter_context(source.spooled()), source.name)
        reader = StreamReader(source)
        start, stop = options.frame_range(reader.header.layout.rate)
        yield (Salvager if options.salvage else Decoder)(reader, start, stop, options.channel)


def output_format(decoder: Decoder, target: File, options: DecodeOptions) -> AudioFormat:
    name, header = name_of(target), decoder.header
    suffix = signatures.suffix_of(name)
    if suffix == signatures.STREAM_SUFFIX:
        raise FileError(f"{name}: audio may not have a stream's extension; to decode several files use -o")
    container = options.container or signatures.CONTAINERS.get(suffix)
    if container is None and suffix in signatures.AUDIO_SUFFIXES:
        raise FileError(f"{name}: {suffix} files cannot be written; decode to - and pipe that to ffmpeg")
    container = container or "wav"
    # Kaldi reads only 16-bit PCM, so a pipe does not get G.711 or 8-bit samples back.
    restore = header.settings.mode == "lossless" and not (is_direct(target) and header.layout.depth == "16")
    encoding = options.encoding or choose_encoding(container, header.layout.depth, header.sample_format, restore)
    tags = dict(header.tags)
    if not restore or decoder.start or decoder.stop is not None or options.channel is not None or options.encoding:
        tags.pop("sample_checksum", None)  # SPHERE's tools would find it false.
    return AudioFormat(container, encoding, replace(header.layout, channels=decoder.channels), tags)


def stream_report(decoder: Decoder, output: str | None, status: Status) -> Report:
    source, header = decoder.reader.source, decoder.header
    frames = decoder.frames
    if frames is None:
        frames = decoder.within(decoder.reader.end.frames)
    return Report(
        source.name,
        output,
        status,
        seconds=frames / header.layout.rate,
        stream_bytes=source.size or source.position,
        lossless=header.settings.mode == "lossless",
        warnings=tuple(decoder.warnings),
    )


def checksum(pieces: Iterable[Samples]) -> int:
    crc = 0
    for piece in pieces:
        crc = samples_crc(piece, crc)
    return crc


def _watched(decoder: Decoder, running: Running, encoding: pcm.Encoding | None) -> Generator[Samples, None, None]:
    """The decoder's pieces, with progress, and with a warning of any samples that `encoding` will clip."""
    rate, total, frames, clipped = decoder.header.layout.rate, decoder.frames, 0, 0
    with closing(decoder.pieces(running.threads)) as pieces:
        for piece in pieces:
            if encoding and encoding.bits and decoder.header.layout.depth == "float":
                clipped += pcm.count_clipped(piece)
            yield piece
            frames += len(piece)
            if running.progress:
                running.progress(frames / rate, total / rate if total else None)
    if clipped:
        decoder.warnings.append(clipping_warning(clipped))
