"""FLAC: libsndfile's samples, checked against the file's own count and MD5, and every metadata block."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import soundfile

from rnnadpcm.audio.compressed.patching import patched
from rnnadpcm.audio.compressed.sndfile import Sound, open_sound
from rnnadpcm.audio.containers.header import Shape
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata import vorbis
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.source import Audio
from rnnadpcm.errors import AudioError
from rnnadpcm.format import pcm
from rnnadpcm.settings import Exact, Samples

MAGIC = b"fLaC"
_STREAM_INFO, _PADDING, _SEEK_TABLE, _COMMENTS = 0, 1, 3, 4
_EXTRAS = {2: "flac/application", 5: "flac/cue sheet", 6: vorbis.PICTURE}
_KINDS = {name: kind for kind, name in _EXTRAS.items()}
_LAST_BLOCK = 0x80
_INFO_BYTES = 34
_OPENING = MAGIC + bytes([_STREAM_INFO, 0, 0, _INFO_BYTES])
_SHAPE_AT = len(_OPENING) + 10
"""Where 64 bits hold the rate, the channels, the depth, and the count of frames in the last 36."""
_COUNT_BITS = 36
_MAX_BLOCK_BYTES = (1 << 24) - 1
_SFC_UPDATE_HEADER_NOW = 0x1060


class _Block(NamedTuple):
    kind: int
    start: int
    size: int


@dataclass(frozen=True)
class StreamInfo:
    start: int
    """Of the FLAC itself, after any ID3 tag."""
    block_frames: int
    shape: int
    md5: bytes

    @property
    def bits(self) -> int:
        return (self.shape >> _COUNT_BITS & 31) + 1

    @property
    def frames(self) -> int:
        return self.shape % (1 << _COUNT_BITS)


def read_metadata(metadata: Metadata, ahead: Lookahead, start: int) -> tuple[StreamInfo, int]:
    """Take in the blocks, and tell where the audio begins."""
    fields = ahead.at(start + len(_OPENING), _INFO_BYTES)
    if len(fields) < _INFO_BYTES:
        raise AudioError("the FLAC header is incomplete")
    for block in _blocks(ahead, start):
        if block.kind == _COMMENTS:
            vorbis.read(metadata, metadata.read("flac/comments", ahead, block.start, block.size))
        elif block.kind not in (_STREAM_INFO, _PADDING, _SEEK_TABLE):
            name = _EXTRAS.get(block.kind, f"other/FLAC block {block.kind}")
            metadata.keep(name, metadata.read(name, ahead, block.start, block.size))
    info = StreamInfo(start, int.from_bytes(fields[2:4]), int.from_bytes(fields[10:18]), fields[18:])
    return info, block.start + block.size


def read(stack: ExitStack, ahead: Lookahead, info: StreamInfo) -> Audio:
    file = ahead.source.file
    if info.frames and not any(info.md5):
        # libsndfile stops at the count, and with no MD5 nothing would show that the count is stale.
        uncounted = (info.shape - info.frames).to_bytes(8)
        file = stack.enter_context(patched(ahead.source, info.start + _SHAPE_AT, uncounted))
    sound = stack.enter_context(open_sound(file, f"{info.bits}-bit FLAC"))
    audio: Audio = sound.audio()
    audio.expected_frames = info.frames or None

    def chunks() -> Iterator[Exact]:
        yield from sound.chunks(info.frames if file is ahead.source.file and info.frames else None)
        frames = sound.frames_read
        if sound.failed and _decodes_beyond(file, frames, info.block_frames, info.frames):
            raise AudioError(f"the FLAC data is damaged after frame {frames}, and more audio follows")
        if frames < info.frames or (sound.failed and not info.frames):
            audio.warn_cut(frames, info.frames)
        elif frames > info.frames > 0:
            audio.warnings.append(f"the header counts {info.frames} frames, but all {frames} were read")

    audio.chunks = checked(chunks(), info)
    return audio


def checked(chunks: Iterable[Exact], info: StreamInfo) -> Iterator[Exact]:
    """The chunks, and then an error if they are all there but fail the MD5."""
    md5, frames, width = hashlib.md5(usedforsecurity=False), 0, (info.bits + 7) // 8
    for chunk in chunks:
        integers = (chunk * 2.0 ** (info.bits - 1)).astype("<i2" if width == 2 else "<i4", order="C")
        md5.update(integers.view(np.uint8).reshape(-1, integers.itemsize)[:, :width].tobytes())
        frames += len(chunk)
        yield chunk
    if any(info.md5) and frames >= info.frames and md5.digest() != info.md5:
        raise AudioError("the FLAC file is damaged: its samples do not have the MD5 that its header gives")


def write(file: IO[bytes], shape: Shape, pieces: Iterable[Samples]) -> None:
    """Into a real, empty file, which is left at its start. It gets no metadata yet."""
    bits = pcm.FORMATS[shape.sample_format].bits
    try:
        with Sound(file, "w", shape.rate, shape.channels, shape.sample_format, format="FLAC") as sound:
            # Without this, a file of no frames would get no header.
            soundfile._snd.sf_command(sound._file, _SFC_UPDATE_HEADER_NOW, soundfile._ffi.NULL, 0)
            for piece in pieces:
                sound.write(pcm.to_integers(piece, bits).astype(np.int32) << 32 - bits)
    except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that a write was whole.
        _check_room(file)
        raise AudioError(f"{shape.channels} channels at {shape.rate} Hz cannot be written as FLAC; use WAV") from error
    _check_room(file)
    file.seek(0, os.SEEK_END)  # libsndfile has moved the descriptor behind the buffer's back.
    file.seek(0)


def pack_blocks(metadata: Metadata, vendor: bytes = b"") -> bytes:
    """Those that follow the stream info."""
    blocks = [(_COMMENTS, vorbis.pack(metadata, vendor))]
    blocks += [(_KINDS[extra.name], extra.data[:_MAX_BLOCK_BYTES]) for extra in metadata.take_extras(*_KINDS)]
    blocks[-1] = (blocks[-1][0] | _LAST_BLOCK, blocks[-1][1])
    return b"".join(bytes([kind]) + len(body).to_bytes(3) + body for kind, body in blocks)


def header_with(ahead: Lookahead, metadata: Metadata) -> tuple[int, bytes]:
    """The size of the header that `write` made, and one with this metadata to put in its place."""
    *_, comments = _blocks(ahead, 0)
    vendor = vorbis.vendor_of(ahead.at(comments.start, comments.size))
    return comments.start + comments.size, ahead.at(0, len(_OPENING) + _INFO_BYTES) + pack_blocks(metadata, vendor)


def _blocks(ahead: Lookahead, start: int) -> Iterator[_Block]:
    position, flags = start + len(MAGIC), 0
    while not flags & _LAST_BLOCK:
        head = ahead.at(position, 4)
        block = _Block(head[0] & ~_LAST_BLOCK if head else 0, position + 4, int.from_bytes(head[1:]))
        position = block.start + block.size
        if not ahead.reaches(position):
            raise AudioError("the FLAC header is incomplete: the file ends before its audio begins")
        flags = head[0]
        yield block


def _decodes_beyond(file: IO[bytes], frames: int, block_frames: int, promised: int) -> bool:
    """Whether some later block is intact. libsndfile ends at damage just as it does at a cut."""
    later = (frames + (max(block_frames, 1) << doublings) for doublings in range(_COUNT_BITS))
    for frame in (promised - 1, *later):
        if frames < frame < (promised or 1 << _COUNT_BITS):
            with suppress(soundfile.LibsndfileError), open_sound(file, "FLAC") as sound:
                if sound.seek(frame) == frame and len(sound.read(1)):
                    return True
    return False


def _check_room(file: IO[bytes]) -> None:
    """Raise the system's error if the disk is full. libsndfile hides it, and on closing reports nothing at all."""
    size = os.lseek(file.fileno(), 0, os.SEEK_END)
    os.write(file.fileno(), b"\0")
    os.ftruncate(file.fileno(), size)
