"""Encoding one file or pipe."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import IO

from rnnadpcm.audio import signatures
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.reading import RawFormat, open_audio
from rnnadpcm.audio.source import Audio
from rnnadpcm.decoder.opening import seekable
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.encoder.recipe import RecipeWriter
from rnnadpcm.encoder.split import coded_rate
from rnnadpcm.encoder.stream import encoder_class
from rnnadpcm.errors import SettingsError
from rnnadpcm.files import recoding
from rnnadpcm.files.jobs import Report, Running, refuse_audio_name
from rnnadpcm.format.model import ModelChoice, choose_model
from rnnadpcm.format.range_reader import load_early
from rnnadpcm.settings import Settings
from rnnadpcm.system.inputs import File, Input, name_of, open_input
from rnnadpcm.system.outputs import open_output


@dataclass(frozen=True)
class EncodeOptions:
    settings: Settings = field(default_factory=Settings)
    model: ModelChoice = "rnn"
    verify: bool = False
    raw: RawFormat | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    """Added to the source's, and in place of those with the same key."""
    block_frames: int | None = None
    strip: bool = False
    """Leave out the source's metadata, and so its bytes."""

    @property
    def keeps_bytes(self) -> bool:
        """Whether the source file itself is to be restored, and not only its audio."""
        return self.settings.mode == "lossless" and not (self.settings.latency or self.strip)


def encode_file(file: File, target: File, options: EncodeOptions, running: Running) -> Report:
    refuse_audio_name(target)
    if options.settings.latency:
        load_early()
    with (
        open_input(file) as source,
        open_output(
            target, overwrite=running.overwrite, source=source, recording=_is_recording(source, options)
        ) as output,
    ):
        if options.keeps_bytes:
            from rnnadpcm.files.archiving import archive

            report = archive(source, output, options, running)
        elif signatures.is_stream(source.peek(4)):
            report = _encode_stream(source, output.file, options, running)
        else:
            with open_audio(source, options.raw) as audio:
                report = encode_audio(source.name, audio, output.file, options, running)
    return replace(report, output=name_of(target), source_bytes=source.size or source.position)


def _encode_stream(source: Input, file: IO[bytes], options: EncodeOptions, running: Running) -> Report:
    """Lossy audio is copied, unless a lower rate is asked for."""
    with seekable(StreamReader(source)) as reader:
        if not recoding.stays_as_it_is(reader, options.settings):
            with recoding.stream_audio(reader, running.threads) as audio:
                return encode_audio(source.name, audio, file, options, running)
        if options.tags or (options.strip and recoding.is_described(reader)):
            raise SettingsError("the audio is lossy already, so its tags can change only along with a lower rate")
        reader.check()
        report = recoding.copy_report(reader)
        file.writelines(reader.source.rewound().pieces())
    return report


def _is_recording(source: Input, options: EncodeOptions) -> bool:
    return bool(options.settings.latency) and source.size is None


def encode_audio(
    name: str,
    audio: Audio,
    file: IO[bytes],
    options: EncodeOptions,
    running: Running,
    recipe: RecipeWriter | None = None,
) -> Report:
    if options.strip:
        audio.share(Metadata())
    model = choose_model(options.model, coded_rate(audio.layout, options.settings))
    encoder = encoder_class(options.settings)(
        audio,
        options.settings,
        model,
        verify=options.verify,
        tags=options.tags,
        block_frames=options.block_frames,
        recipe=recipe,
    )
    totals = encoder.write(file, running.threads, running.progress)
    return Report(
        name,
        None,
        "encoded",
        seconds=totals.frames / audio.rate,
        stream_bytes=totals.size,
        lossless=options.settings.mode == "lossless",
        signal_energy=totals.signal.energy,
        noise_energy=totals.noise_energy,
        warnings=tuple(audio.warnings),
    )
