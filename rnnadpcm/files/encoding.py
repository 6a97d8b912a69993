"""Encoding one file or pipe."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import IO

from rnnadpcm.audio.reading import RawFormat, open_audio
from rnnadpcm.audio.source import Audio
from rnnadpcm.encoder.recipe import RecipeWriter
from rnnadpcm.encoder.split import coded_rate
from rnnadpcm.encoder.stream import encoder_class
from rnnadpcm.files.jobs import Report, Running, refuse_audio_name
from rnnadpcm.format.model import ModelChoice, choose_model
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


def encode_file(file: File, target: File, options: EncodeOptions, running: Running) -> Report:
    refuse_audio_name(target)
    with (
        open_input(file) as source,
        open_output(
            target, overwrite=running.overwrite, source=source, recording=_is_recording(source, options)
        ) as output,
    ):
        if options.settings.mode == "lossless" and not options.settings.latency:
            from rnnadpcm.files.archiving import archive

            report = archive(source, output, options, running)
        else:
            with open_audio(source, options.raw) as audio:
                report = encode_audio(source.name, audio, output.file, options, running)
    return replace(report, output=name_of(target))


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
