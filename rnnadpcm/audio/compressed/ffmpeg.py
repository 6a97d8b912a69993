"""Whatever libsndfile cannot read rightly, through PyAV, which the `av` extra installs."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from types import SimpleNamespace
from typing import IO, Any

import av
import numpy as np

from rnnadpcm.audio.compressed.silence import Silence
from rnnadpcm.audio.compressed.sndfile import UnreadableError
from rnnadpcm.audio.metadata.model import Metadata, to_bytes
from rnnadpcm.audio.metadata.vorbis import PICTURE
from rnnadpcm.audio.source import Audio
from rnnadpcm.errors import AudioError
from rnnadpcm.format import pcm
from rnnadpcm.settings import Exact

_DEMUXERS = (
    "mov,matroska,ogg,asf,avi,flv,mpeg,mpegts,mxf,rm,wav,w64,aiff,caf,au,nistsphere,"
    "flac,wv,ape,tta,tak,shn,amr,aac,ac3,eac3,dss,qcp"
)
"""Only files that hold their own audio. FFmpeg would also follow playlists, to other files and over the network."""
_BY_SUFFIX = {".gsm": "gsm", ".g722": "g722", ".g729": "g729"}
"""These have no header that tells."""
_EXACT_FORMATS = {"u8": "PCM_U8", "s16": "PCM_16", "s32": "PCM_32", "flt": "FLOAT", "dbl": "DOUBLE"}
_SOUNDFILE_NAMES = {"mp3": "MPEG_LAYER_III", "gsm": "GSM610", "pcm_mulaw": "ULAW", "pcm_alaw": "ALAW"}
_KEYS = {"track": "tracknumber", "encoder": "software"}
_NOT_TAGS = {"major_brand", "minor_version", "compatible_brands", "handler_name", "vendor_id", "DURATION", "iTunSMPB"}
_STATE_THEIR_LENGTH = ("mov", "wv", "ape", "tta", "tak")
"""For other demuxers it may be an estimate."""
_CHAPTERS = "ffmpeg/chapters"
_MOST_PADDING_FRAMES = 4096
"""A track's length may count the encoder's delay, which the decoder drops."""
_SHORTEST_GAP_S = 0.05
"""Timestamps are rounded, and wander by less than this."""


def read(stack: ExitStack, file: IO[bytes], suffix: str, metadata: Metadata | None, *, seek: bool = True) -> Audio:
    """The one sound track. What describes it goes into `metadata`, unless that was read already."""
    if metadata is not None:
        with _open(file, suffix) as container:  # Apart, since the search for a missing picture passes over audio.
            _read_pictures(container, metadata)
    container = stack.enter_context(_open(file, suffix, seek=seek))
    tracks = container.streams.audio
    if len(tracks) != 1:
        raise AudioError(f"it has {len(tracks) or 'no'} sound tracks, and a stream holds one")
    track, decoder = tracks[0], tracks[0].codec_context
    if decoder is None:
        raise AudioError("FFmpeg has no decoder for its audio")
    decoder.options = {"err_detect": "crccheck+explode"}
    if metadata is not None:
        _read_tags(container, track, metadata)
        _read_chapters(container, metadata)
    failures: list[Exception] = []
    frames = _frames(container, track, failures)
    first = next(frames, None)
    if first is None:
        raise UnreadableError(container.format.long_name)
    if first.format.packed.name == "s64":
        raise AudioError("64-bit integer samples cannot be read")
    sample_format = _sample_format(decoder, first)
    audio = Audio(first.rate, first.layout.nb_channels, sample_format, on_grid=sample_format in pcm.FORMATS)
    if track.duration and track.time_base:
        audio.expected_frames = int(track.duration * track.time_base * audio.rate)
    promised = audio.expected_frames if container.format.name.startswith(_STATE_THEIR_LENGTH) else None
    audio.chunks = _chunks(audio, first, frames, failures, promised or 0)
    return audio


def _open(file: IO[bytes], suffix: str, *, seek: bool = True) -> Any:
    """As a bare FileIO, which has no name to guess from and runs no Python, in which PyAV would swallow Ctrl-C."""
    bare = io.FileIO(file.fileno(), closefd=False)
    for demuxer in dict.fromkeys([None, _BY_SUFFIX.get(suffix)]):
        bare.seek(0)
        with suppress(av.FFmpegError, OSError):  # A false size can lead to a place that no file can have.
            allowed = {"format_whitelist": demuxer or _DEMUXERS, "protocol_whitelist": "none"}
            return av.open(bare if seek else SimpleNamespace(read=bare.read), format=demuxer, container_options=allowed)
    raise UnreadableError("this format")


def _frames(container: Any, track: Any, failures: list[Exception]) -> Iterator[Any]:
    """Up to the end, or to damage after which nothing decodes. That is noted in `failures`."""
    try:
        for packet in container.demux(track):
            try:
                frames = packet.decode()
            except av.FFmpegError as error:
                failures.append(error)
                continue
            if frames and failures and packet.size:
                raise AudioError(f"the {track.codec_context.name} data is damaged, and more audio follows")
            yield from frames
    except (av.FFmpegError, OSError) as error:  # As in `_open`.
        raise AudioError(f"the file is damaged (FFmpeg says: {error.strerror})") from error


def _chunks(audio: Audio, first: Any, rest: Iterable[Any], failures: list[Exception], promised: int) -> Iterator[Exact]:
    silence, done = Silence(audio), 0
    for frame in chain([first], rest):
        if (frame.rate, frame.layout.nb_channels, frame.format.name) != (audio.rate, audio.channels, first.format.name):
            raise AudioError(f"its rate, channels or depth change after frame {done}; encode the parts one by one")
        if frame.time is not None and first.time is not None:
            gap = round((frame.time - first.time) * audio.rate) - done
            if gap >= _SHORTEST_GAP_S * audio.rate:
                yield from silence.of(gap)
                done += gap
        done += frame.samples
        yield _samples(frame)
    if failures or done + _MOST_PADDING_FRAMES < promised:
        audio.warn_cut(done, promised)
    if silence.frames and audio.sample_format != "OPUS":  # Opus leaves gaps on purpose, in pauses.
        audio.warnings.append(f"gaps in the timestamps became {silence.frames / audio.rate:.2f} s of silence")


def _samples(frame: Any) -> Exact:
    values = frame.to_ndarray()
    values = values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
    return pcm.to_floats(np.ascontiguousarray((values ^ 0x80).view(np.int8) if values.dtype == np.uint8 else values))


def _sample_format(decoder: Any, frame: Any) -> str:
    codec = decoder.codec
    if codec.canonical_name in _SOUNDFILE_NAMES or not codec.lossless:
        return _SOUNDFILE_NAMES.get(codec.canonical_name, str(codec.canonical_name).upper())
    name = _EXACT_FORMATS.get(frame.format.packed.name, "DOUBLE")
    return "PCM_24" if name == "PCM_32" and 0 < decoder.bits_per_raw_sample <= 24 else name


def _read_tags(container: Any, track: Any, metadata: Metadata) -> None:
    for tags in container.metadata, track.metadata:
        pairs = (pair for pair in tags.items() if pair[0] not in _NOT_TAGS and pair != ("language", "und"))
        metadata.add_tags((_KEYS.get(key.lower(), key), text) for key, text in pairs)


def _read_pictures(container: Any, metadata: Metadata) -> None:
    """As FLAC's picture blocks. FFmpeg hands out each one as a packet, before any audio."""
    import mutagen.flac
    import mutagen.id3

    covers = [each for each in container.streams.video if each.disposition & av.stream.Disposition.attached_pic]
    with suppress(av.FFmpegError):  # Reading the audio meets the same error, and reports it.
        for packet in islice(container.demux(covers), len(covers)):
            picture, codec = mutagen.flac.Picture(), packet.stream.codec_context
            picture.type, picture.data = mutagen.id3.PictureType.COVER_FRONT, bytes(packet)
            picture.mime = "image/" + (codec.name.replace("mjpeg", "jpeg") if codec else "")
            if packet.size and metadata.admits(PICTURE, len(block := picture.write())):
                metadata.keep(PICTURE, block)


def _read_chapters(container: Any, metadata: Metadata) -> None:
    """A line for each: its start and its end in seconds, and its title."""
    lines = []
    for chapter in container.chapters():
        start, end = (float(chapter[edge] * (chapter["time_base"] or 0)) for edge in ("start", "end"))
        lines.append(f"{start:.6f}\t{end:.6f}\t{' '.join(chapter['metadata'].get('title', '').split())}\n")
    if lines and metadata.admits(_CHAPTERS, len(text := to_bytes("".join(lines)))):
        metadata.keep(_CHAPTERS, text)
