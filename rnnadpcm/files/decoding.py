"""Decoding or testing one file or pipe."""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, fields, replace

from rnnadpcm.audio import signatures
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.writing import AudioFormat, choose_encoding, write_audio
from rnnadpcm.decoder.opening import decoder_for, seekable
from rnnadpcm.decoder.restoring import restored
from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import DamagedError, FileError, SettingsError
from rnnadpcm.files.describing import Describer
from rnnadpcm.files.jobs import Report, Running, Status
from rnnadpcm.format import pcm
from rnnadpcm.format.container import Header, samples_crc
from rnnadpcm.format.pcm import Encoding
from rnnadpcm.settings import Samples
from rnnadpcm.system.inputs import File, name_of, open_input
from rnnadpcm.system.outputs import is_direct, open_output

ORIGINAL = "original"
"""In place of a container: the source file itself."""
_MAX_SECONDS = 1e12


@dataclass(frozen=True)
class DecodeOptions:
    container: str | None = None
    """By default the output's extension decides."""
    encoding: Encoding | None = None
    start_s: float = 0.0
    duration_s: float | None = None
    channel: int | None = None
    salvage: bool = False
    strip: bool = False
    """Leave out all metadata."""

    def __post_init__(self) -> None:
        for name, seconds in ("start", self.start_s), ("duration", self.duration_s or 0):
            if not 0 <= seconds < _MAX_SECONDS:
                raise SettingsError(f"{name} must be a number of seconds from 0 up, not {seconds:g}")
        if self.container == ORIGINAL and self.converts:
            raise SettingsError("the original file is given back whole and as it was, or not at all")

    @property
    def converts(self) -> bool:
        """Whether anything is asked for besides a container."""
        return any(getattr(self, each.name) != each.default for each in fields(self) if each.name != "container")

    def frame_range(self, rate: int) -> tuple[int, int | None]:
        start = round(self.start_s * rate)
        return start, None if self.duration_s is None else start + round(self.duration_s * rate)


def decode_file(file: File, target: File, options: DecodeOptions, running: Running) -> Report:
    with open_input(file) as source:
        reader = StreamReader(source)
        if gives_original(reader.header, target, options):
            return _restore(reader, target, running)
        return _convert(reader, target, options, running)


def gives_original(header: Header, target: File, options: DecodeOptions) -> bool:
    """On request, or if the output has the source's extension and nothing else is asked for."""
    if options.container == ORIGINAL:
        if not header.restores:
            raise SettingsError("the stream holds samples, but not the file that they came from")
        return True
    suffix = signatures.suffix_of(name_of(target))
    same_suffix = bool(suffix and header.original and header.original.suffix == suffix)
    return same_suffix and options == DecodeOptions()


def _restore(reader: StreamReader, target: File | None, running: Running) -> Report:
    """Without a target, the file is only checked."""
    source = reader.source
    with ExitStack() as stack:
        reader = stack.enter_context(seekable(reader))
        if reader.header.stored or (target and is_direct(target)):
            reader.check()
        if reader.header.stored and target and is_direct(target):
            _restore(reader, None, running)
        pieces = stack.enter_context(closing(_checked(Decoder(reader), running)))
        output = target and stack.enter_context(open_output(target, overwrite=running.overwrite, source=source))
        for data in restored(reader, pieces):
            if output:
                output.file.write(data)
        rate = reader.header.layout.rate
        return Report(
            source.name,
            name_of(target) if target else None,
            "decoded" if target else "ok",
            seconds=reader.end.frames / rate if rate else 0,
            stream_bytes=reader.source.size or 0,
            lossless=True,
            stored=reader.header.stored,
        )


def _convert(reader: StreamReader, target: File, options: DecodeOptions, running: Running) -> Report:
    # A source's extras lie in its recipe, at the end of the stream.
    needs_end = reader.header.restores and not (is_direct(target) or options.strip)
    with seekable(reader) if needs_end else nullcontext(reader) as reader, _decoder_for(reader, options) as decoder:
        form = output_format(decoder, target, options)
        describer = Describer(decoder, form, direct=is_direct(target), salvage=options.salvage)
        if not options.encoding and (finer := _too_fine_for(form)):
            decoder.warnings.append(
                f"{form.container} cannot hold {finer}, so they became {form.encoding.sample_format}"
            )
        if is_direct(target):
            decoder.check()
        with (
            open_output(target, overwrite=running.overwrite, source=decoder.reader.source) as output,
            closing(_watched(decoder, running, form.encoding)) as pieces,
        ):
            left = write_audio(output, form, pieces, decoder.frames, Metadata if options.strip else describer)
        report = stream_report(decoder, name_of(target), "decoded")
    report = replace(report, left_out=(*left.names(), *describer.left_out))
    if options.start_s and options.duration_s != 0 and not report.seconds:
        return replace(report, warnings=(*report.warnings, f"there is no audio from {options.start_s:g} s on"))
    return report


def _too_fine_for(form: AudioFormat) -> str | None:
    """What the samples are, if the container's format has to round them."""
    if form.layout.is_float:
        return "floats" if form.encoding.bits else None
    return "32-bit samples" if form.layout.depth in ("32", "int32") and form.encoding.bits != 32 else None


def verify_file(file: File, running: Running) -> Report:
    """Decode a stream, keep nothing, and check every checksum."""
    with open_input(file) as source:
        reader = StreamReader(source)
        if reader.header.restores:
            return _restore(reader, None, running)
        decoder = Decoder(reader)
        for _ in _checked(decoder, running):
            pass
        return stream_report(decoder, None, "ok")


@contextmanager
def open_decoder(file: File, options: DecodeOptions) -> Iterator[Decoder]:
    with open_input(file) as source, _decoder_for(StreamReader(source), options) as decoder:
        yield decoder


def _decoder_for(reader: StreamReader, options: DecodeOptions) -> AbstractContextManager[Decoder]:
    return decoder_for(reader, options.frame_range, options.channel, salvage=options.salvage)


def output_format(decoder: Decoder, target: File, options: DecodeOptions) -> AudioFormat:
    name, header = name_of(target), decoder.header
    suffix = signatures.suffix_of(name)
    if suffix == signatures.STREAM_SUFFIX:
        raise FileError(f"{name}: audio may not have a stream's extension", remedy="several inputs")
    container = options.container or signatures.CONTAINERS.get(suffix)
    if container is None and suffix in signatures.AUDIO_SUFFIXES:
        raise FileError(f"{name}: {suffix} files cannot be written; decode to - and pipe that to ffmpeg")
    container = container or "wav"
    # Kaldi reads only 16-bit PCM, so a pipe does not get G.711 or 8-bit samples back.
    restore = header.settings.mode == "lossless" and not (is_direct(target) and header.layout.depth == "16")
    encoding = options.encoding or choose_encoding(container, header.layout.depth, header.sample_format, restore)
    return AudioFormat(container, encoding, replace(header.layout, channels=decoder.channels))


def stream_report(decoder: Decoder, output: str | None, status: Status) -> Report:
    source, header = decoder.reader.source, decoder.header
    frames = decoder.frames
    if frames is None:
        frames = decoder.frames_given
    return Report(
        source.name,
        output,
        status,
        seconds=frames / header.layout.rate,
        stream_bytes=source.size or source.position,
        lossless=header.settings.mode == "lossless",
        warnings=tuple(decoder.warnings),
        stored=header.stored,
        excerpt=decoder.start > 0 or decoder.stop is not None,
    )


def _watched(decoder: Decoder, running: Running, encoding: pcm.Encoding | None) -> Generator[Samples, None, None]:
    """The decoder's pieces, with progress, and with a warning of any samples that `encoding` will clip."""
    rate, total, frames = decoder.header.layout.rate, decoder.frames, 0
    with closing(decoder.pieces(running.threads, to_integers=bool(encoding and encoding.bits))) as pieces:
        for piece in pieces:
            yield piece
            frames += len(piece)
            if running.progress:
                running.progress(frames / rate, total / rate if total else None)


def _checked(decoder: Decoder, running: Running) -> Generator[Samples, None, None]:
    """All of a stream's samples, and then an error unless they have the checksums in its end record."""
    crc = 0
    for piece in _watched(decoder, running, None):
        crc = samples_crc(piece, crc)
        yield piece
    end = decoder.reader.end
    if crc != end.decoded_crc or (decoder.header.lossless and crc != end.source_crc):
        raise DamagedError("the decoded samples are not those that the encoder recorded")
