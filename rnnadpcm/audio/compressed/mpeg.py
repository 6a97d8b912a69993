"""MP3 and MP2, to the last frame, also where several files were joined."""

import io
import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import lru_cache

from rnnadpcm.audio import signatures
from rnnadpcm.audio.compressed.sndfile import UnreadableError, open_sound
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata import appended
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.source import Audio
from rnnadpcm.errors import AudioError, FileError
from rnnadpcm.settings import Exact

_PIECE_BYTES = 1 << 16
SUFFIXES = (".mp3", ".mp2")
_SYNC = re.compile(rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd]")
"""Of layers II and III. Layer I is not believed: quiet headerless audio looks like it."""
_LONGEST_FRAME_BYTES = 2881
_SIZE_BYTES = 3
"""Those of a frame's header that decide its size."""
_SURE_FRAMES = 3
"""So many headers in a row come by chance about once in a terabyte."""
_MOST_ZEROS = 1 << 20
"""Taggers leave padding that the tag's size does not count."""


def first_frame(ahead: Lookahead, position: int, *, named: bool) -> int | None:
    """Where MPEG audio begins, after any zeros. A file `named` so may start inside a frame, or have very few."""
    position = _after_zeros(ahead, position)
    if (found := next_frame(ahead, position, position + (_LONGEST_FRAME_BYTES if named else 1))) is not None:
        return found
    return position if named and _SYNC.match(ahead.at(position, _SIZE_BYTES)) else None


def next_frame(ahead: Lookahead, start: int, end: int) -> int | None:
    """Where the first run of frames starts, between two places."""
    for place in range(start, end, _PIECE_BYTES):
        for sync in _SYNC.finditer(ahead.at(place, min(_PIECE_BYTES, end - place) + 1)):
            if _starts_a_run(ahead, place + sync.start()):
                return place + sync.start()
    return None


def read(stack: ExitStack, ahead: Lookahead, start: int, end: int, metadata: Metadata) -> Audio:
    damage = _first_damage(ahead, start, end)
    part = stack.enter_context(closing(_Part(ahead, start, end)))
    audio = part.sound.audio()

    def chunks() -> Iterator[Exact]:
        nonlocal part
        frames = promised = 0
        while True:
            promised = frames + (part.sound.audio().expected_frames or 0)
            yield from part.sound.chunks()
            frames += part.sound.frames_read
            stopped = part.close()
            # The decoder stops at the first file's own count of frames, and at damage.
            following = next_frame(ahead, appended.read_tags(metadata, ahead, stopped), end) if stopped < end else None
            if following is None:
                break
            if part.sound.failed:
                raise AudioError(f"the MPEG audio is damaged near byte {stopped:,}, and more audio follows")
            part, audio.expected_frames = stack.enter_context(closing(_Part(ahead, following, end))), None
            if (part.sound.samplerate, part.sound.channels) != (audio.rate, audio.channels):
                raise AudioError("files of different rates or channels are joined in it; encode them one by one")
        if damage is not None:
            audio.warnings.append(f"the MPEG audio is damaged near byte {damage:,}; what cannot be read was skipped")
        elif frames < promised:
            audio.warn_cut(frames, promised)

    audio.chunks = chunks()
    return audio


def _first_damage(ahead: Lookahead, start: int, end: int) -> int | None:
    """Where more than tags and zeros first follows a frame. The decoder passes over that, and tells no caller."""
    position = start
    while position < end:
        if size := _frame_size(ahead.at(position, _SIZE_BYTES)):
            position += size
        elif (after := _after_zeros(ahead, appended.read_tags(Metadata(), ahead, position))) > position:
            position = after
        elif signatures.has_audio_signature(ahead.at(position, signatures.SIGNATURE_BYTES)):
            raise signatures.joined_files()
        else:
            return position if position > start else None  # The frames of a free bit rate tell no size.
    return None


def _after_zeros(ahead: Lookahead, position: int) -> int:
    data = ahead.at(position, _MOST_ZEROS) if ahead.at(position, 1) == b"\0" else b""
    return position + len(data) - len(data.lstrip(b"\0"))


def _starts_a_run(ahead: Lookahead, position: int) -> bool:
    for _ in range(_SURE_FRAMES):
        header = ahead.at(position, _SIZE_BYTES)
        if not (_SYNC.match(header) and _frame_size(header)):
            return False
        position += _frame_size(header)
    return True


@lru_cache(256)
def _frame_size(header: bytes) -> int:
    """0 if this is no frame's header."""
    import mutagen.mp3

    file = io.BytesIO(header + bytes(_LONGEST_FRAME_BYTES))
    try:
        mutagen.mp3.MPEGFrame(file)
    except mutagen.MutagenError:
        return 0
    return file.tell()


class _Part:
    """Given a file with no frame count, libsndfile guesses one from its size and stops there. A pipe it reads whole."""

    def __init__(self, ahead: Lookahead, start: int, end: int) -> None:
        outlet, self._inlet = os.pipe()
        self._pipe = os.fdopen(outlet, "rb", buffering=0)
        self._position, self._end = start, end
        self._error: FileError | None = None
        self._feeder = threading.Thread(target=self._feed, args=(ahead,), daemon=True)
        self._feeder.start()
        try:
            self.sound = open_sound(self._pipe, "this MPEG audio", rewind=False)
        except UnreadableError:
            self._stop()
            raise

    def close(self) -> int:
        """Tell how far the decoder has read."""
        self.sound.close()
        return self._stop()

    def _stop(self) -> int:
        self._end = 0
        if not self._pipe.closed:
            with self._pipe:
                unread = len(self._pipe.read())
            self._feeder.join()
            self._position -= unread
            if self._error:
                raise self._error
        return self._position

    def _feed(self, ahead: Lookahead) -> None:
        with os.fdopen(self._inlet, "wb") as pipe:
            try:
                while data := ahead.at(self._position, max(min(_PIECE_BYTES, self._end - self._position), 0)):
                    self._position += pipe.write(data)
            except FileError as error:
                self._error = error
