"""Encoding one file or pipe."""

from dataclasses import replace
from typing import IO

from rnnadpcm.audio import signatures
from rnnadpcm.audio.reading import open_audio
from rnnadpcm.decoder.opening import seekable
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import SettingsError
from rnnadpcm.files import recoding
from rnnadpcm.files.coding import EncodeOptions, encode_audio
from rnnadpcm.files.jobs import Report, Running, refuse_audio_name
from rnnadpcm.format.range_reader import load_early
from rnnadpcm.system.inputs import File, Input, name_of, open_input
from rnnadpcm.system.outputs import open_output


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
        # A live encoder gets ready before its first samples come.
        elif not (options.raw and _is_recording(source, options)) and signatures.holds_stream(source):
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
