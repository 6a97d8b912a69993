"""Encoding one file or pipe so that its very bytes can be given back."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import IO

from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.reading import open_audio
from rnnadpcm.audio.source import Audio
from rnnadpcm.encoder.source.flac import split_flac
from rnnadpcm.encoder.source.recipe import RecipeWriter
from rnnadpcm.encoder.source.source_bytes import FileBytes, PipeBytes, SourceBytes
from rnnadpcm.encoder.source.splitting import split_uncompressed
from rnnadpcm.encoder.source.storing import store
from rnnadpcm.errors import AudioError, StreamError
from rnnadpcm.files.coding import EncodeOptions, encode_audio
from rnnadpcm.files.decoding import verify_file
from rnnadpcm.files.jobs import Report, Running, kept_suffix
from rnnadpcm.format.container.header import Original
from rnnadpcm.format.container.tags import pack_tags
from rnnadpcm.settings import Exact
from rnnadpcm.system.inputs import Input, name_of
from rnnadpcm.system.outputs import Output

_IN_MEMORY_BYTES = 1 << 22
_STORING_BYTES = 50
"""About what storing adds to a file, besides the user's tags. A stream that has grown by more is stored instead."""


def archive(source: Input, output: Output, options: EncodeOptions, running: Running) -> Report:
    """Code the file's samples and a recipe for the rest or, where that fails or gains nothing, store the file."""
    with ExitStack() as stack:
        return _Archiver(source.name, output, options, running, stack).run(source)


class _Archiver:
    def __init__(self, name: str, output: Output, options: EncodeOptions, running: Running, stack: ExitStack) -> None:
        self._name, self._output, self._options, self._running, self._stack = name, output, options, running, stack
        self._suffix = kept_suffix(name)

    def run(self, source: Input) -> Report:
        if source.size is not None:
            return self._from_file(source)
        pipe = PipeBytes(source, self._spool())
        try:
            audio = self._stack.enter_context(open_audio(source, self._options.raw))
        except AudioError:
            return self._from_file(pipe.as_file())
        return self._from_pipe(audio, pipe) if audio.plain_samples else self._from_file(pipe.as_file())

    def _from_pipe(self, audio: Audio, pipe: PipeBytes) -> Report:
        """A recording is coded as it arrives. It can be stored instead only while neither end has moved on."""
        file, rewritable = self._output
        flaws: list[AudioError] = []

        def until_flaw(chunks: Iterable[Exact]) -> Iterator[Exact]:
            try:
                yield from chunks
            except AudioError as error:
                flaws.append(error)
                audio.warnings.append(f"{error}; from there on the bytes are kept, but not as audio")

        audio.chunks = until_flaw(audio.chunks)
        report = self._code(audio, pipe, file, verify_blocks=not rewritable)
        if rewritable and pipe.whole and (flaws or self._grew(report, pipe.as_file())):
            report = self._store(pipe.as_file(), file)
        return self._verified(report, file) if rewritable else report

    def _from_file(self, source: Input) -> Report:
        file = self._output.file if self._output.rewritable else self._spool()
        report = None
        with suppress(AudioError), open_audio(source, self._options.raw) as audio:
            if audio.plain_samples or audio.flac_frames:
                report = self._code(audio, FileBytes(source), file, verify_blocks=False)
        if report is None or self._grew(report, source):
            report = self._store(source, file)
        self._verified(report, file)
        if file is not self._output.file:
            file.seek(0)
            shutil.copyfileobj(file, self._output.file)
        return report

    def _code(self, audio: Audio, source: SourceBytes, file: IO[bytes], *, verify_blocks: bool) -> Report:
        recipe = RecipeWriter(Original(self._suffix), self._spool())
        audio.share(Metadata(tags=audio.tags))  # The recipe holds the extras.
        if audio.plain_samples:
            audio.chunks = split_uncompressed(audio.chunks, audio.channels, audio.plain_samples, source, recipe)
        elif audio.flac_frames:
            audio.chunks = split_flac(audio.chunks, audio.channels, audio.flac_frames, source, recipe)
        options = replace(self._options, verify=self._options.verify and verify_blocks)
        return encode_audio(self._name, audio, file, options, self._running, recipe)

    def _grew(self, report: Report, source: Input) -> bool:
        return report.stream_bytes > (source.size or 0) + _STORING_BYTES + len(pack_tags(self._options.tags))

    def _store(self, source: Input, file: IO[bytes]) -> Report:
        options = self._options
        file.seek(0)
        file.truncate()
        totals, rate, warnings = store(source, file, self._suffix, options.raw, options.settings, options.tags)
        seconds = totals.frames / rate if rate else 0
        return Report(self._name, None, "encoded", seconds, totals.size, True, warnings=tuple(warnings), stored=True)

    def _verified(self, report: Report, file: IO[bytes]) -> Report:
        """Restore the source from what was written."""
        if self._options.verify:
            file.seek(0)
            try:
                verify_file(file, replace(self._running, progress=None))
            except StreamError as error:
                raise StreamError(f"verification failed: {str(error).removeprefix(f'{name_of(file)}: ')}") from error
        return report

    def _spool(self) -> IO[bytes]:
        return self._stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))
