"""Arrays in and out, with soundfile's conventions for shapes, dtypes and scale."""

import io
import os
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rnnadpcm.api.arguments import format_of, threads, whole
from rnnadpcm.audio.source import CHUNK_FRAMES, Audio
from rnnadpcm.decoder.opening import decoder_for, seekable
from rnnadpcm.decoder.stream import model_of
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.encoder.stream import encoder_class
from rnnadpcm.errors import AudioError, AudioWarning, SettingsError, UnsupportedError
from rnnadpcm.files.jobs import refuse_audio_name
from rnnadpcm.format import pcm
from rnnadpcm.format.container import MAX_CHANNELS, Header
from rnnadpcm.format.model import MODEL_NAMES, ModelChoice
from rnnadpcm.measures import kbps
from rnnadpcm.settings import Coding, Mode, Tune, check_block_size, make_settings
from rnnadpcm.system.inputs import File, open_input
from rnnadpcm.system.outputs import open_output, refuse_inputs


@dataclass(frozen=True)
class Info:
    """What a stream holds."""

    rate: int
    channels: int
    frames: int
    duration: float
    """In seconds."""
    sample_format: str
    """The source's, by soundfile's name."""
    mode: Mode
    value: float
    """The mode's quality, kbit/s, dB, largest error or bits a sample."""
    effort: int
    tune: Tune
    model: str
    bytes: int
    kbps: float
    tags: dict[str, str]
    original: Literal["rebuilt", "stored"] | None
    """How the stream gives its source file back, if it does. A stored file that is not known audio has a rate of 0."""
    latency: float | None
    """The milliseconds of audio in each packet of a live stream."""


class _Writing(Coding, total=False):
    model: ModelChoice
    tags: Mapping[str, str] | None
    sample_format: str | None
    block_size: int | None
    verify: bool
    jobs: int | None


def encode(samples: ArrayLike, rate: int, **options: Unpack[_Writing]) -> bytes:
    """Code samples into a stream. The arguments are those of `write`."""
    stream = io.BytesIO()
    write(stream, samples, rate, **options)
    return stream.getvalue()


def write(
    file: File,
    samples: ArrayLike,
    rate: int,
    *,
    model: ModelChoice = "rnn",
    tags: Mapping[str, str] | None = None,
    sample_format: str | None = None,
    block_size: int | None = None,
    verify: bool = False,
    jobs: int | None = None,
    **coding: Unpack[Coding],
) -> None:
    """Code samples into a binary file object, or into a path, which is replaced whole or not at all.

    `samples` are shaped (frames,) or (frames, channels): floats with full scale at 1, or int16 or int32 over
    their whole range. `sample_format` ("PCM_16", "PCM_24" or "FLOAT") keeps them as that, and not as their dtype.
    Give at most one of `quality` (0 to 10), `bitrate` (kbit/s), `snr` (dB), `max_error`, `bits` and `lossless`.
    `effort` is 1 to 5, and `tune` is "perceptual" or "snr". `block_size` is in frames: short blocks make excerpts
    quicker, and cost bits. `latency` (ms) makes a live stream, as `Encoder` does. `jobs` limits the threads.
    """
    if isinstance(file, str | os.PathLike):
        refuse_audio_name(file)
        if isinstance(model, str | os.PathLike) and model not in MODEL_NAMES:
            refuse_inputs(os.fsdecode(file), [os.fsdecode(model)])
    check_block_size(block_size)
    settings, jobs = make_settings(**coding), threads(jobs)
    audio = audio_of(np.asarray(samples), rate, sample_format, dict(tags or {}))
    encoder = encoder_class(settings)(audio, settings, model, verify=verify, block_frames=block_size)
    with open_output(file, overwrite=True) as output:
        encoder.write(output.file, jobs)
    for message in audio.warnings:
        warnings.warn(message, AudioWarning, stacklevel=2)


class _Reading(TypedDict, total=False):
    start: int
    stop: int | None
    channel: int | None
    dtype: DTypeLike
    always_2d: bool
    jobs: int | None


def decode(data: bytes | bytearray | memoryview, **options: Unpack[_Reading]) -> tuple[NDArray[Any], int]:
    """The samples and the rate of a stream in memory. The keywords are those of `read`."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise SettingsError(f"decode takes bytes, not {type(data).__name__}; use read for a file")
    return read(io.BytesIO(data), **options)


def read(
    file: File,
    *,
    start: int = 0,
    stop: int | None = None,
    channel: int | None = None,
    dtype: DTypeLike = "float64",
    always_2d: bool = False,
    jobs: int | None = None,
) -> tuple[NDArray[Any], int]:
    """The samples and the rate of a stream, from a path or a binary file object.

    `start` and `stop` count frames as a slice does, and `channel` counts from 0. Only the blocks that are needed
    are read. `dtype` is float64, float32, int32 or int16. One channel comes as a vector, unless `always_2d`.
    """
    bits = pcm.FORMATS[format_of(dtype)].bits
    start, stop = whole(start, "start"), None if stop is None else whole(stop, "stop")
    channel = None if channel is None else whole(channel, "channel")
    with open_input(file) as source, ExitStack() as stack:
        reader = StreamReader(source)
        if start < 0 or (stop or 0) < 0:
            reader = stack.enter_context(seekable(reader))
            start, stop, _ = slice(start, stop).indices(reader.end.frames)
        decoder = stack.enter_context(decoder_for(reader, lambda _: (start, stop), channel))
        pieces: list[NDArray[Any]] = [np.empty((0, decoder.channels), dtype)]
        for piece in decoder.pieces(threads(jobs), to_integers=bool(bits)):
            pieces.append(pcm.converted(piece, bits, dtype))
    for message in decoder.warnings:
        warnings.warn(message, AudioWarning, stacklevel=2)
    samples = np.concatenate(pieces, dtype=dtype)
    return samples if always_2d or decoder.channels > 1 else samples[:, 0], decoder.header.layout.rate


def info(file: File) -> Info:
    """Describe a stream from its header and its end record, without decoding it."""
    with open_input(file) as source:
        reader = StreamReader(source)
        frames, header, model = reader.end.frames, reader.header, _model_name(reader.header)
        tags = reader.tags
    layout, settings, size = header.layout, header.settings, source.size or source.position
    duration = frames / layout.rate if layout.rate else 0.0
    return Info(
        rate=layout.rate,
        channels=layout.channels,
        frames=frames,
        duration=duration,
        sample_format=header.sample_format,
        mode=settings.mode,
        value=settings.value,
        effort=settings.effort,
        tune=settings.tune,
        model=model,
        bytes=size,
        kbps=kbps(size, duration),
        tags=tags,
        original="stored" if header.stored else "rebuilt" if header.restores else None,
        latency=1000 * header.packet_frames / layout.rate if header.packet_frames else None,
    )


def _model_name(header: Header) -> str:
    if header.stored:
        return "none"
    try:
        return model_of(header).name
    except UnsupportedError:
        return f"unknown ({header.model_ident.hex()})"


def audio_of(samples: NDArray[Any], rate: int, sample_format: str | None, tags: dict[str, str]) -> Audio:
    own_format = format_of(samples.dtype)
    if samples.ndim == 1:
        samples = samples[:, np.newaxis]
    if samples.ndim != 2 or samples.shape[1] > MAX_CHANNELS:
        shapes = f"(frames,) or (frames, channels), with up to {MAX_CHANNELS} channels"
        raise AudioError(f"samples must be shaped {shapes}, not {samples.shape}")
    if not all(isinstance(text, str) for pair in tags.items() for text in pair):
        raise SettingsError("the keys and values of tags must be text")
    if sample_format not in (None, "PCM_16", "PCM_24", "FLOAT"):
        raise SettingsError(f"sample_format must be PCM_16, PCM_24 or FLOAT, not {sample_format!r}")
    sample_format = sample_format or own_format
    chunks = (pcm.to_floats(samples[at : at + CHUNK_FRAMES]) for at in range(0, len(samples), CHUNK_FRAMES))
    rate, on_grid = whole(rate, "rate"), sample_format == own_format
    return Audio(rate, samples.shape[1], sample_format, len(samples), chunks, on_grid=on_grid, tags=tags)
