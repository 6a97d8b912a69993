"""What every container's header tells, and what may follow the audio that it declares."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from rnnadpcm.audio import signatures
from rnnadpcm.audio.containers.chunks import Chunk, Style
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata import appended
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.errors import AudioError
from rnnadpcm.format import pcm

_MOST_PADDING = 1 << 16
"""Recorders fill up a disk's last cluster. A longer run of zeros is a muted stretch."""
_MOST_FIELD_BYTES = 64
LONG_UNKNOWN_FROM = 1 << 62
"""Writers to pipes put a number near 2^63 or 2^64 in place of a 64-bit size."""


class Shape(NamedTuple):
    """What a header is written for."""

    rate: int
    channels: int
    sample_format: str

    @property
    def width(self) -> int:
        return pcm.FORMATS[self.sample_format].width

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.width


@dataclass(kw_only=True)
class Header(Metadata):
    rate: int = 0
    channels: int = 0
    encoding: pcm.Encoding | None = None
    """None if the samples are compressed."""
    codec: str = ""
    """What they are then compressed with."""
    frames: int = 0
    """How many frames of compressed audio there are, if the header says."""
    start: int = 0
    size: int | None = None
    """Of the audio in bytes, or None where it runs to the end of the file."""
    style: Style | None = None
    declared_end: int = 0
    """Of the whole file."""
    warnings: list[str] = field(default_factory=list)
    _format_ident: bytes = b""

    kind: ClassVar[str]

    def take(self, ahead: Lookahead, chunk: Chunk) -> None:
        """Learn what a chunk other than the audio says."""
        raise NotImplementedError

    def find_audio(self, ahead: Lookahead, position: int, format_ident: bytes, audio_ident: bytes) -> Chunk:
        """Take in the chunks before the audio's. Only the format's is looked for beyond that."""
        assert self.style
        self._format_ident, audio, described = format_ident, None, False
        for chunk in self.style.walk(ahead, position):
            position = chunk.end
            if chunk.ident == audio_ident and not audio:
                audio = chunk
            elif not ahead.at(chunk.end - 1, 1):
                break
            elif not audio or chunk.ident == format_ident:
                self.take(ahead, chunk)
                described |= chunk.ident == format_ident
            if audio and described:
                return audio
        if audio:
            raise AudioError(f"the {self.kind} header does not describe its audio")
        if ahead.reaches(position + 2 * self.style.head.size):
            raise AudioError(f"the {self.kind} header is damaged at byte {position}")
        raise AudioError(f"the {self.kind} header is incomplete: the file ends before its audio begins")

    def read_trailer(self, ahead: Lookahead) -> bool:
        """Take in what follows the declared audio. True, with a warning, if that is more audio.

        A recorder that stops without warning leaves a length in the header that is stale, or 0.
        """
        assert self.size is not None
        position = audio_end = self.start + self.size
        if self.style and self.size % 2 and not self._take_metadata(ahead, position, trial=True):
            position += 1
        found_metadata = False
        while ahead.at(position := position + self._padding(ahead, position), 1):
            if after := self._take_metadata(ahead, position):
                position, found_metadata = after, True
            elif found_metadata:
                self.warnings.append(f"what follows byte {position:,} is neither audio nor metadata, and was left out")
                break
            elif ahead.reaches(audio_end + self.channels * (self.encoding.width if self.encoding else 1)):
                length = "too short a length" if self.size else "no length"
                self.warnings.append(f"the header gives {length}, as in an unfinished recording; all was read as audio")
                return True
            else:
                break
        return False

    def _padding(self, ahead: Lookahead, position: int) -> int:
        if not self.size or ahead.at(position, 1) != b"\0":
            return 0
        data = ahead.at(position, _MOST_PADDING + 1)
        zeros = len(data) - len(data.lstrip(b"\0"))
        return zeros if zeros <= _MOST_PADDING else 0

    def _take_metadata(self, ahead: Lookahead, position: int, *, trial: bool = False) -> int | None:
        """Take in the tag or the chunk that starts here, if any, and tell where it ends."""
        opening = ahead.at(position, signatures.SIGNATURE_BYTES)
        if signatures.has_audio_signature(opening) and not opening.startswith(b"ID3"):
            raise signatures.joined_files()
        # Audio spells TAG every few hours, but then more of it follows.
        lone_letters = opening.startswith(b"TAG") and ahead.reaches(position + _MOST_PADDING)
        if not lone_letters and (size := appended.read_tag(Metadata() if trial else self, ahead, position)):
            return position + size
        chunk = self.style and self.style.chunk_at(ahead, position)
        if not (self.style and chunk and (chunk.end <= self.declared_end or ahead.reaches(chunk.end))):
            return None
        # The format is settled: a pipe's samples have been read by now.
        if not trial and chunk.ident != self._format_ident:
            self.take(ahead, chunk)
        return self.style.after(ahead, chunk)


def fields_of(ahead: Lookahead, chunk: Chunk) -> bytes:
    """The start of a chunk of fixed fields, with zeros for those that it lacks."""
    return ahead.at(chunk.start, min(chunk.size, _MOST_FIELD_BYTES)).ljust(_MOST_FIELD_BYTES, b"\0")
