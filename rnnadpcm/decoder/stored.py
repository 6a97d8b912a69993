"""The audio of a stored file, which is read as the file itself would be."""

import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.reading import RawFormat, open_audio
from rnnadpcm.audio.source import Audio
from rnnadpcm.decoder.restoring import restored
from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import AudioError, DamagedError
from rnnadpcm.format import pcm
from rnnadpcm.format.container.header import NO_AUDIO
from rnnadpcm.settings import Samples, Settings
from rnnadpcm.system.inputs import Input, temporary_copy


class StoredDecoder(Decoder):
    def __init__(self, reader: StreamReader, audio: Audio, start: int, stop: int | None, channel: int | None) -> None:
        self._settings = Settings("lossless", 0) if audio.sample_format in pcm.FORMATS else Settings()
        header = replace(reader.header, layout=audio.layout_for(self._settings), sample_format=audio.sample_format)
        super().__init__(reader, start, stop, channel, header)
        self._audio, self.warnings = audio, audio.warnings

    @property
    def frames(self) -> None:
        """Decoders of MP3 and its like differ in this, so the count that the encoder made cannot be promised."""

    @property
    def tags(self) -> dict[str, str]:
        return self._audio.tags | self.reader.tags

    def described(self) -> Metadata:
        return Metadata(tags=self.tags, extras=list(self._audio.extras), unread=self._audio.unread)

    def check(self) -> None:
        """The file was checked as it was copied out."""

    def _decoded(self, threads: int | None) -> Generator[Samples, None, None]:
        position = 0
        for samples in self._audio.exact(self._settings):
            if len(piece := self._excerpt(position, samples)):
                yield piece if self._wanted is None else piece[:, self._wanted]
            position += len(samples)
            if self.stop is not None and position >= self.stop:
                return


@contextmanager
def open_stored(reader: StreamReader, *, salvage: bool) -> Iterator[Audio]:
    """The file is copied out first: it has only one checksum, and libraries need a file of its own."""
    header, original, name = reader.header, reader.header.original, reader.source.name
    assert original is not None
    raw, warnings = None, list[str]()
    if original.raw_big_endian is not None and header.sample_format in pcm.FORMATS and header.layout != NO_AUDIO:
        encoding = pcm.Encoding(header.sample_format, original.raw_big_endian)
        raw = RawFormat(encoding, header.layout.rate, header.layout.channels)

    def pieces() -> Iterator[bytes]:
        try:
            yield from restored(reader, iter(()))
            if reader.source.size is not None:  # A pipe has been read to its end by now.
                reader.check()
        except DamagedError as error:
            if not salvage:
                raise
            reader.describe_with([])
            warnings.append(f"{error}, so some of the audio may be wrong or lost")

    with temporary_copy(pieces(), name) as copy, ExitStack() as stack:
        try:
            audio = stack.enter_context(open_audio(Input(copy, name + original.suffix, os.fstat(copy.fileno())), raw))
        except AudioError as error:
            error.remedy = "original"  # Any other would be an option for encoding.
            raise
        audio.warnings += warnings
        yield audio
