"""Ogg: its pages tell what libsndfile does not, such as chained streams, lost pages, and the gaps of Opus's DTX."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import mutagen.ogg
import numpy as np

from rnnadpcm.audio import signatures
from rnnadpcm.audio.compressed.silence import Silence
from rnnadpcm.audio.compressed.sndfile import UnreadableError, open_sound
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata import vorbis
from rnnadpcm.audio.metadata.model import MAX_EXTRA_BYTES, Metadata
from rnnadpcm.audio.source import Audio
from rnnadpcm.errors import AudioError
from rnnadpcm.settings import Exact

_PAGE_MARK = b"OggS\0"
_CODECS = {b"\x01vorb": ("Vorbis", 7), b"OpusH": ("Opus", 8), b"\x7fFLAC": ("FLAC", 4), b"Speex": ("Speex", 0)}
"""By the start of a stream's first packet: its name, and how far into the second packet the comments start."""
_OPUS_RATE = 48_000
_OPUS_PRE_SKIP = slice(10, 12)
_OPUS_FRAME_SIZES = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4
"""At 48 kHz, by the first five bits of a packet (RFC 6716, section 3.1)."""
_DAMAGED = "the Ogg file is damaged in the middle, and more audio follows"


@dataclass
class Stream:
    codec: str = "of another kind"
    packets: int = 0
    sequence: int = 0
    ended: bool = False
    decoded: int = 0
    """Frames of Opus so far, at 48 kHz, less those that the decoder skips."""
    clock: int | None = None
    gaps: list[tuple[int, int]] = field(default_factory=list)
    """Where in the decoded frames each lies, and its length."""
    _comments_at: int = 0
    _unfinished: bytearray = field(default_factory=bytearray)

    def take(self, page: Any, metadata: Metadata) -> None:
        # A recording of a live stream jumps from the headers into the audio, so only a later jump is a loss.
        if self.clock is not None and page.sequence != self.sequence + 1:
            raise AudioError(_DAMAGED)
        self.sequence, self.ended, before = page.sequence, page.last, self.decoded
        for number, packet in enumerate(page.packets, 1):
            if len(self._unfinished) <= MAX_EXTRA_BYTES:
                self._unfinished += packet
            if number < len(page.packets) or page.complete:
                self._take_packet(bytes(self._unfinished), metadata)
                self._unfinished.clear()
        if page.position > 0:
            if self.codec == "Opus" and self.clock is not None:
                gap = page.position - self.clock - (self.decoded - before)
                if gap > 0:
                    self.gaps.append((before, gap))
            self.clock = page.position

    def _take_packet(self, packet: bytes, metadata: Metadata) -> None:
        self.packets += 1
        if self.packets == 1 and packet[:5] in _CODECS:
            self.codec, self._comments_at = _CODECS[packet[:5]]
            self.decoded = -int.from_bytes(packet[_OPUS_PRE_SKIP], "little")
        elif self.packets == 2 and packet and self.codec in ("Vorbis", "Opus", "FLAC", "Speex"):
            body = Lookahead.over(packet)
            vorbis.read(metadata, metadata.read("flac/comments", body, self._comments_at, len(packet)))
        elif self.codec == "Opus" and packet:
            # The first byte's last two bits say how many frames it holds, or that the next byte does.
            count = (1, 2, 2, int.from_bytes(packet[1:2]) & 63)[packet[0] & 3]
            self.decoded += count * _OPUS_FRAME_SIZES[packet[0] >> 3]


def read(stack: ExitStack, ahead: Lookahead, streams: list[Stream]) -> Audio:
    stream, *others = streams
    if others or stream.codec not in ("Vorbis", "Opus"):
        raise UnreadableError("Ogg with chained or interleaved streams" if others else f"Ogg {stream.codec}")
    sound = stack.enter_context(open_sound(ahead.source.file, f"this Ogg {stream.codec}"))
    audio: Audio = sound.audio()
    gaps = [(at * audio.rate // _OPUS_RATE, length * audio.rate // _OPUS_RATE) for at, length in stream.gaps]

    def chunks() -> Iterator[Exact]:
        yield from _with_gaps(sound.chunks(), gaps, silence := Silence(audio))
        frames = sound.frames_read + silence.frames + len(gaps)  # Each gap's length was rounded down.
        if stream.ended and (sound.failed or frames < (audio.expected_frames or 0)):
            raise AudioError(_DAMAGED)

    audio.chunks = chunks()
    return audio


def survey(ahead: Lookahead, metadata: Metadata) -> list[Stream]:
    """Check every page, and take in the comments. Decoders pass over a damaged page without a word."""
    file, streams, position = ahead.source.rewound().file, list[Stream](), 0
    by_serial: dict[int, Stream] = {}
    with suppress(EOFError, mutagen.MutagenError):
        while True:
            page = mutagen.ogg.OggPage(file)
            rewritten = page.write()  # With a new checksum.
            file.seek(position)
            if file.read(len(rewritten)) != rewritten:
                break
            if page.first or page.serial not in by_serial:
                streams.append(Stream())
                by_serial[page.serial] = streams[-1]
            by_serial[page.serial].take(page, metadata)
            position = file.tell()
    ahead.source.rewound()
    if ahead.holds(position + 1, _PAGE_MARK):
        raise AudioError(_DAMAGED)
    if streams and ahead.holds(position, *signatures.LONG_MARKS):
        raise signatures.joined_files()
    if not streams:
        raise AudioError("the Ogg header is incomplete")
    return streams


def _with_gaps(chunks: Iterable[Exact], gaps: list[tuple[int, int]], silence: Silence) -> Iterator[Exact]:
    frames, waiting = 0, gaps[::-1]
    for chunk in chunks:
        while waiting and waiting[-1][0] < frames + len(chunk):
            at, length = waiting.pop()
            before, chunk = np.split(chunk, [max(at - frames, 0)])
            frames += len(before)
            yield before
            yield from silence.of(length)
        frames += len(chunk)
        yield chunk
