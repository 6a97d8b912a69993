"""Choosing the reader for compressed audio: libsndfile where it is right, and otherwise FFmpeg."""

import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec

from rnnadpcm.audio import signatures
from rnnadpcm.audio.compressed import flac
from rnnadpcm.audio.compressed.patching import patched
from rnnadpcm.audio.compressed.sndfile import UnreadableError, open_sound
from rnnadpcm.audio.containers import wav
from rnnadpcm.audio.containers.header import Header
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata import appended
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.source import Audio, FlacFrames
from rnnadpcm.errors import AudioError
from rnnadpcm.settings import Exact
from rnnadpcm.system.inputs import Input

_EXTRA = "the av extra (pip install 'rnnadpcm[av]')"
_TEXT_SAMPLE_BYTES = 1024
_LARGEST_EMPTY_FILE = 1 << 13
"""More than any header takes. A larger file that claims no frames was never finished."""


@contextmanager
def open_compressed(source: Input, header: Header | None) -> Iterator[Audio]:
    """`header` is that of a container which we know."""
    if source.size is not None:
        source.seek(0)
    _refuse_other_files(source.peek(_TEXT_SAMPLE_BYTES))
    with ExitStack() as stack:
        is_own_file = source.size is not None and source.status is not None and not source.origin
        file = source.rewound().file if is_own_file else stack.enter_context(source.spooled())
        # With no buffer, which would go wrong when a library moves the descriptor.
        unbuffered = Input(stack.enter_context(io.FileIO(file.fileno(), closefd=False)), source.name)
        opener = _Opener(stack, Lookahead(unbuffered), header or Metadata())
        audio = opener.in_container(header) if header else opener.bare()
        audio.share(opener.metadata)
        yield audio


class _Opener:
    def __init__(self, stack: ExitStack, ahead: Lookahead, metadata: Metadata) -> None:
        self._stack, self._ahead, self.metadata = stack, ahead, metadata
        self._file, self._size = ahead.source.file, ahead.source.size or 0
        self._suffix = signatures.suffix_of(ahead.source.name)

    def bare(self) -> Audio:
        stack, ahead, metadata = self._stack, self._ahead, self.metadata
        start = appended.read_tags(metadata, ahead, 0)
        opening = ahead.at(start, signatures.SIGNATURE_BYTES)
        if opening.startswith(flac.MAGIC):
            return self._flac(start)
        if opening.startswith(b"OggS") and not start:
            return self._ogg()
        from rnnadpcm.audio.compressed import mpeg

        what = signatures.format_of(opening) or signatures.format_of(ahead.at(0, signatures.SIGNATURE_BYTES))
        what = what or (f"{self._suffix} audio" if self._suffix in signatures.CODED_SUFFIXES else None)
        try:
            if (first := mpeg.first_frame(ahead, start, named=self._suffix in mpeg.SUFFIXES)) is not None:
                return mpeg.read(stack, ahead, first, self._read_last_tags(first), metadata)
        except UnreadableError as error:
            return self._with_ffmpeg(error.what, tags=False)
        if opening[4:8] == b"ftyp" and ahead.holds(1, opening):  # FFmpeg would read only the first.
            raise signatures.joined_files()
        with suppress(UnreadableError):
            # libsndfile would take anything that starts so for MP3, and print its decoder's complaints.
            if not start and not opening.startswith(b"\xff"):
                return self._rare_format()
        return self._with_ffmpeg(what, tags=True)

    def in_container(self, header: Header) -> Audio:
        end = self._size if header.size is None else header.start + header.size
        if header.size is not None and header.read_trailer(self._ahead):
            end = self._size
            if self._ahead.at(0, 4) not in (b"RIFF", b"RIFX"):
                raise AudioError(f"more compressed audio follows the length that the {header.kind} header gives")
            unknown = struct.pack("I", wav.UNKNOWN_SIZE)
            self._file = self._stack.enter_context(patched(self._ahead.source, header.start - len(unknown), unknown))
        try:
            audio = self._contained(header, end)
        except UnreadableError as error:
            # FFmpeg would seek by a false length, and PyAV would print the failure as a traceback.
            audio = self._with_ffmpeg(error.what, tags=False, seek=header.size is not None and end <= self._size)
        limit = None
        if isinstance(header, wav.WavHeader) and header.codec != wav.MPEG:
            limit = _frames_without_padding(header, min(end, self._size), audio.expected_frames)
        promised = header.frames if header.kind == "SPHERE" else 0
        audio.warnings += header.warnings
        audio.expected_frames = limit or promised or audio.expected_frames
        audio.chunks = _bounded(audio, audio.chunks, limit, promised, cut=end > self._size)
        return audio

    def _contained(self, header: Header, end: int) -> Audio:
        what = f"{header.kind} encoded as {header.codec}"
        if header.codec != wav.MPEG:
            return self._with_libsndfile(what)
        from rnnadpcm.audio.compressed import mpeg

        first = mpeg.next_frame(self._ahead, header.start, min(end, self._size))
        if first is None:
            raise UnreadableError(what)
        return mpeg.read(self._stack, self._ahead, first, end, Metadata())

    def _flac(self, start: int) -> Audio:
        info, audio_start = flac.read_metadata(self.metadata, self._ahead, start)
        if self._ahead.holds(audio_start, *signatures.LONG_MARKS):
            raise signatures.joined_files()
        self._read_last_tags(audio_start)
        try:
            audio = flac.read(self._stack, self._ahead, info)
        except UnreadableError as error:
            audio = self._with_ffmpeg(error.what, tags=False)
            audio.chunks = flac.checked(_bounded(audio, audio.chunks, None, info.frames, cut=False), info)
        audio.flac_frames = FlacFrames(audio_start, info.bits)
        return audio

    def _ogg(self) -> Audio:
        from rnnadpcm.audio.compressed import ogg

        streams = ogg.survey(self._ahead, self.metadata)
        self._read_last_tags(0)
        try:
            audio = ogg.read(self._stack, self._ahead, streams)
        except UnreadableError as error:
            audio = self._with_ffmpeg(error.what, tags=False)
        audio.chunks = _bounded(audio, audio.chunks, None, 0, cut=not streams[-1].ended)
        return audio

    def _read_last_tags(self, audio_start: int) -> int:
        """Returns where the audio ends."""
        return appended.read_last_tags(self.metadata, self._ahead, audio_start, self._size)

    def _rare_format(self) -> Audio:
        """One of the many that only libsndfile's list remembers."""
        audio = self._with_libsndfile("")
        if audio.expected_frames == 0 and self._size > _LARGEST_EMPTY_FILE:
            raise AudioError("its header gives no length")
        return audio

    def _with_libsndfile(self, what: str) -> Audio:
        sound = self._stack.enter_context(open_sound(self._file, what))
        audio: Audio = sound.audio()
        promised = audio.expected_frames

        def chunks() -> Iterator[Exact]:
            yield from sound.chunks(promised)
            if sound.failed or sound.frames_read < (promised or 0):
                audio.warn_cut(sound.frames_read, promised)

        audio.chunks = chunks()
        return audio

    def _with_ffmpeg(self, what: str | None, *, tags: bool, seek: bool = True) -> Audio:
        """`what` is the format, if it is known."""
        if find_spec("av") is None:
            if what:
                raise AudioError(f"{what} is read only with {_EXTRA}")
            raise AudioError(f"no audio header was recognised; video and rarer formats need {_EXTRA}", remedy="raw")
        from rnnadpcm.audio.compressed import ffmpeg

        try:
            return ffmpeg.read(self._stack, self._file, self._suffix, self.metadata if tags else None, seek=seek)
        except UnreadableError as error:
            if what:
                raise AudioError(f"{what} cannot be read: it is damaged or of an unknown kind") from error
            raise AudioError("no audio header was recognised", remedy="raw") from error


def _refuse_other_files(opening: bytes) -> None:
    if not opening:
        raise AudioError("the file is empty")
    if signatures.is_stream(opening):
        raise AudioError("this is already an rnnadpcm stream")
    letters = "".join(opening.decode("utf-8-sig", "replace")[:-1].replace("\ufffd", "\0").split())
    if letters.isprintable() and not signatures.has_audio_signature(opening):
        raise AudioError("this is text, not audio")


def _frames_without_padding(header: wav.WavHeader, end: int, decoded: int | None) -> int | None:
    """The last block of ADPCM or GSM is padded. A count further off than that is a writer's mistake."""
    if header.frames and 0 < (decoded or 0) - header.frames < 2 * header.block_frames:
        return header.frames
    if header.codec == wav.GSM and header.block_bytes:
        # libsndfile makes a block of noise from the byte that pads an odd number of them.
        return (end - header.start) // header.block_bytes * header.block_frames
    return None


def _bounded(audio: Audio, chunks: Iterable[Exact], limit: int | None, promised: int, *, cut: bool) -> Iterator[Exact]:
    """At most `limit` frames, with a warning if the file is known to be `cut` or has fewer than it promised."""
    frames = 0
    for chunk in chunks:
        chunk = chunk if limit is None else chunk[: limit - frames]
        frames += len(chunk)
        yield chunk
    if cut or frames < promised:
        audio.warn_cut(frames, promised)
