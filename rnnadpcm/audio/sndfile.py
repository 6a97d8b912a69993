"""The containers and compressed encodings that are left to libsndfile."""

import mmap
import os
import re
import shutil
import struct
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

import numpy as np
import soundfile

from rnnadpcm.audio import pcm
from rnnadpcm.audio.source import CHUNK_FRAMES, Audio, depth_of
from rnnadpcm.audio.wav import WavHeader
from rnnadpcm.errors import AudioError
from rnnadpcm.format.container import MAX_TAG_BYTES
from rnnadpcm.settings import Layout, Samples

_TAG_KEYS = {"title", "copyright", "software", "artist", "comment", "date", "album", "license", "tracknumber", "genre"}
_LONGEST_TAG = {"FLAC": MAX_TAG_BYTES, "AIFF": 8000, "CAF": 8000}
"""libsndfile writes longer ones to AIFF, and then cannot read the file."""
_UNKNOWN_FRAMES = 1 << 62
_PLACEHOLDER_SIZES = 0x7F000000
_LARGEST_EMPTY_FILE = 1 << 13
_OGG_FIRST_PAGE = b"OggS\0\2"
_SFC_UPDATE_HEADER_NOW = 0x1060


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """soundfile would seek after every read, which loses audio in MP3 and in FLAC of unknown length."""
        return False

    def flush(self) -> None:
        """soundfile would wait for the disk on every close."""


def _open(file: IO[bytes], *arguments: object, **options: object) -> _Sequential:
    # By descriptor, so that only content counts. A copy, since libsndfile closes it when it fails.
    return _Sequential(os.dup(file.fileno()), *arguments, **options)


@contextmanager
def read_audio(file: IO[bytes], wav: WavHeader | None, explain: Callable[[str], str]) -> Iterator[Audio]:
    """Read a real file from its start. `explain` turns libsndfile's refusal into a message."""
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    with ExitStack() as stack:
        try:
            sound = stack.enter_context(_open(file))
            tags = sound.copy_metadata()
            if sound.format == "MP3":
                sound.close()
                sound = stack.enter_context(_open(stack.enter_context(_mp3_as_pipe(file))))
        except soundfile.LibsndfileError as error:
            raise AudioError(explain(_reason(error))) from error
        _refuse_partial_reading(file, sound, explain)
        promised = sound.frames if sound.frames < _UNKNOWN_FRAMES else None
        # The last block of ADPCM or GSM is padded. A count further off than that is a writer's mistake.
        if wav and wav.fact_frames and 0 < sound.frames - wav.fact_frames < 2 * wav.block_frames:
            promised = wav.fact_frames
        audio = Audio(sound.samplerate, sound.channels, sound.subtype, promised, tags=tags)
        audio.chunks = _chunks(sound, audio)
        yield audio


def holds(container: str, sample_format: str) -> bool:
    return bool(soundfile.check_format(container, sample_format))


@contextmanager
def write_audio(
    file: IO[bytes], container: str, sample_format: str, layout: Layout, tags: Mapping[str, str]
) -> Iterator[Callable[[Samples], None]]:
    """Yields the function that appends samples to a real, empty file."""

    def write(samples: Samples) -> None:
        if bits := pcm.FORMATS[sample_format].bits:
            # libsndfile truncates, so it gets values that the format holds exactly.
            encoding = pcm.Encoding(sample_format)
            exact = pcm.unpack(pcm.pack(samples, encoding), encoding).reshape(samples.shape)
            sound.write(pcm.to_integers(exact, 16 if bits <= 16 else 32))
        else:
            sound.write(samples)

    try:
        with _open(file, "w", layout.rate, layout.channels, sample_format, format=container) as sound:
            for key, text in tags.items():
                if key in _TAG_KEYS and 0 < len(text.encode()) <= _LONGEST_TAG.get(container, 0):
                    setattr(sound, key, text)
            # Without this, a FLAC file of no frames would get no header.
            soundfile._snd.sf_command(sound._file, _SFC_UPDATE_HEADER_NOW, soundfile._ffi.NULL, 0)
            yield write
    except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that a write was whole.
        _check_room(file)
        what = f"{layout.channels} channels of {sample_format} at {layout.rate} Hz"
        raise AudioError(f"{what} cannot be written as {container}; use WAV") from error
    _check_room(file)
    if container == "AIFF" and layout.channels * pcm.FORMATS[sample_format].width == 1 and sound.frames % 2:
        _uncount_aiff_pad(file, sound.frames)


@contextmanager
def _mp3_as_pipe(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Given a file with no frame count, libsndfile guesses one from its size and stops there. A pipe it reads whole."""
    file.seek(0, os.SEEK_END)  # Drops any buffer, since libsndfile has moved the descriptor.
    file.seek(0)
    id3 = file.read(10)
    tag_bytes = 10 + sum(byte << 7 * place for place, byte in enumerate(id3[:5:-1])) if id3.startswith(b"ID3") else 0
    file.seek(tag_bytes)
    outlet, inlet = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(inlet, "wb") as pipe:
            shutil.copyfileobj(file, pipe)

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    try:
        with os.fdopen(outlet, "rb") as pipe:
            yield pipe
    finally:
        feeder.join()


def _refuse_partial_reading(file: IO[bytes], sound: _Sequential, explain: Callable[[str], str]) -> None:
    """The cases in which libsndfile would leave audio out without a word."""
    if sound.frames == 0 and sound.format != "FLAC" and os.fstat(file.fileno()).st_size > _LARGEST_EMPTY_FILE:
        raise AudioError(explain("its header gives no length"))
    if sound.format == "OGG":
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.find(_OGG_FIRST_PAGE, 1) >= 0:
                raise AudioError(explain("several Ogg streams are chained in it"))


def _uncount_aiff_pad(file: IO[bytes], frames: int) -> None:
    """libsndfile counts the pad after an odd number of one-byte frames as a frame."""
    end = file.seek(0, os.SEEK_END)
    file.seek(end - 1 - frames - 12)
    file.write(struct.pack(">I", 8 + frames))
    file.seek(0)
    file.seek(file.read(64).index(b"COMM") + 10)
    file.write(struct.pack(">I", frames))
    file.flush()


def _check_room(file: IO[bytes]) -> None:
    """Raise the system's error if the disk is full. libsndfile hides it, and on closing reports nothing at all."""
    size = os.lseek(file.fileno(), 0, os.SEEK_END)
    os.write(file.fileno(), b"\0")
    os.ftruncate(file.fileno(), size)


def _chunks(sound: _Sequential, audio: Audio) -> Iterator[pcm.Floats]:
    limit = _UNKNOWN_FRAMES if audio.expected_frames is None else audio.expected_frames
    exact_type = np.float32 if depth_of(audio.sample_format) == "16" else np.float64
    frames, failed = 0, False
    while frames < limit and not failed:
        chunk = np.full((min(CHUNK_FRAMES, limit - frames), audio.channels), np.nan, exact_type)
        try:
            chunk = sound.read(out=chunk)
        except soundfile.LibsndfileError:
            # The error hides the count, but the frames before it were delivered.
            chunk, failed = chunk[~np.isnan(chunk[:, -1])], True
        if not len(chunk):
            break
        frames += len(chunk)
        yield chunk
    if (failed and frames < limit) or frames < (audio.expected_frames or 0) or _log_shows_cut(sound.extra_info):
        audio.warn_cut(frames, audio.expected_frames)


def _log_shows_cut(log: str) -> bool:
    """libsndfile shortens a length that runs past the end of the file, and says so only in its log."""
    sizes = re.findall(r"(?m)^\s*(?:data|SSND|Data Size|riff)\s*: (\d+) \(should be (\d+)\)", log)
    return any(int(actual) + 8 < int(declared) < _PLACEHOLDER_SIZES for declared, actual in sizes) or (
        "lacks an end-of-stream bit" in log or "ended unexpectedly" in log
    )


def _reason(error: soundfile.LibsndfileError) -> str:
    return str(error.error_string).removeprefix("Error : ").rstrip(".")
