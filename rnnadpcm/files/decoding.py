"""Decoding or testing one file or pipe."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

from rnnadpcm.audio import pcm, signatures
from rnnadpcm.audio.pcm import Encoding
from rnnadpcm.audio.writing import AudioFormat, choose_encoding, write_audio
from rnnadpcm.decoder.salvage import Salvager
from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import DamagedError, FileError, SettingsError
from rnnadpcm.files.jobs import Report, Running, Status
from rnnadpcm.format.container.checksums import pieces_crc
from rnnadpcm.settings import Samples
from rnnadpcm.system.inputs import File, Input, name_of, open_input
from rnnadpcm.system.outputs import is_direct, open_output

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

    def __post_init__(self) -> None:
        for name, seconds in ("start", self.start_s), ("duration", self.duration_s or 0):
            if not 0 <= seconds < _MAX_SECONDS:
                raise SettingsError(f"{name} must be a number of seconds from 0 up, not {seconds:g}")

    def frame_range(self, rate: int) -> tuple[int, int | None]:
        start = round(self.start_s * rate)
        return start, None if self.duration_s is None else start + round(self.duration_s * rate)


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
        crc = pieces_crc(_watched(decoder, running, None))
        end, lossless = decoder.reader.end, decoder.header.settings.mode == "lossless"
        if crc != end.decoded_crc or (lossless and crc != end.source_crc):
            raise DamagedError("the decoded samples are not those that the encoder recorded")
        return stream_report(decoder, None, "ok")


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
        raise FileError(f"{name}: audio may not have a stream's extension", remedy="several inputs")
    container = options.container or signatures.CONTAINERS.get(suffix)
    if container is None and suffix in signatures.AUDIO_SUFFIXES:
        raise FileError(f"{name}: {suffix} files cannot be written; decode to - and pipe that to ffmpeg")
    container = container or "wav"
    # Kaldi reads only 16-bit PCM, so a pipe does not get G.711 or 8-bit samples back.
    restore = header.settings.mode == "lossless" and not (is_direct(target) and header.layout.depth == "16")
    encoding = options.encoding or choose_encoding(container, header.layout.depth, header.sample_format, restore)
    tags = decoder.reader.tags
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


def _watched(decoder: Decoder, running: Running, encoding: pcm.Encoding | None) -> Generator[Samples, None, None]:
    """The decoder's pieces, with progress, and with a warning of any samples that `encoding` will clip."""
    rate, total, frames = decoder.header.layout.rate, decoder.frames, 0
    with closing(decoder.pieces(running.threads, to_integers=bool(encoding and encoding.bits))) as pieces:
        for piece in pieces:
            yield piece
            frames += len(piece)
            if running.progress:
                running.progress(frames / rate, total / rate if total else None)
