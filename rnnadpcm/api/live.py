"""Coding a piece at a time: for a microphone or a socket, or for audio that is too long to hold."""

import warnings
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rnnadpcm.api.arguments import format_of, threads, whole
from rnnadpcm.api.arrays import audio_of
from rnnadpcm.audio.source import CHUNK_FRAMES, clipping_warning
from rnnadpcm.decoder.pushing import PushDecoder
from rnnadpcm.encoder.stream import encoder_class
from rnnadpcm.errors import AudioError, AudioWarning, Error, SettingsError
from rnnadpcm.format import pcm
from rnnadpcm.format.container import check_layout
from rnnadpcm.format.range_reader import load_early
from rnnadpcm.settings import Exact, check_block_size, make_settings


class Encoder:
    """Makes one stream from samples that come in pieces. Its bytes do not depend on where the pieces are cut.

    With `latency`, in milliseconds, each packet's bytes are returned with its last sample. The other keywords are
    those of `write`, but all the work is done on the caller's thread.
    """

    def __init__(self, rate: int, channels: int = 1, latency: float | None = None, **options: Any) -> None:
        self._model = options.pop("model", "rnn")
        self._tags, self._sample_format = dict(options.pop("tags", None) or {}), options.pop("sample_format", None)
        self._verify, self._block_size = options.pop("verify", False), options.pop("block_size", None)
        threads(options.pop("jobs", None))
        check_block_size(self._block_size)
        self._settings = make_settings(latency=latency, **options)
        self._rate, self._channels = whole(rate, "rate"), whole(channels, "channels")
        check_layout(self._rate, self._channels)
        self._dtype: np.dtype[Any] | None = None
        self._closed = False
        # The first samples tell the depth. This checks all the rest now, and serves if none come.
        self._begin(np.dtype(np.int16))

    def encode(self, samples: ArrayLike) -> bytes:
        """Take the next samples, which must all have one dtype, and return the bytes that they complete."""
        self._check_open()
        array = np.asarray(samples)
        if not array.size and array.ndim == 1:
            return b""
        if array.shape[1:] != (self._channels,) and (array.ndim, self._channels) != (1, 1):
            raise AudioError(f"samples must be shaped (frames, {self._channels}), not {array.shape}")
        if not array.size:
            return b""
        if self._dtype is None:
            self._begin(array.dtype)
            self._dtype = array.dtype
        elif array.dtype != self._dtype:
            raise SettingsError(f"these samples are {array.dtype}, but the earlier ones were {self._dtype}")
        # An error part of the way leaves a stream that cannot go on.
        self._closed, parts = True, []
        for start in range(0, len(array), CHUNK_FRAMES):
            # A copy, since a sound card's caller fills the same buffer again.
            self._handed.append(pcm.to_floats(array[start : start + CHUNK_FRAMES].reshape(-1, self._channels).copy()))
            parts.append(self._encoder.push(next(self._exact)))
        self._closed = False
        return b"".join(parts)

    def finish(self) -> bytes:
        """The rest of the stream."""
        self._check_open()
        self._closed = True
        next(self._exact, None)
        data = self._encoder.finish()
        for message in self._audio.warnings:
            warnings.warn(message, AudioWarning, stacklevel=2)
        return data

    def _begin(self, dtype: np.dtype[Any]) -> None:
        self._handed: deque[Exact] = deque()
        self._audio = audio_of(np.zeros((0, self._channels), dtype), self._rate, self._sample_format, self._tags)
        self._audio.chunks = _while_any(self._handed)
        self._exact = self._audio.exact(self._settings)
        self._encoder = encoder_class(self._settings)(
            self._audio, self._settings, self._model, verify=self._verify, block_frames=self._block_size
        )
        self._model = self._encoder.model  # A model file is read once.

    def _check_open(self) -> None:
        if self._closed:
            raise SettingsError("this encoder has finished or failed; make a new one")


def _while_any(handed: deque[Exact]) -> Iterator[Exact]:
    while handed:
        yield handed.popleft()


class Decoder:
    """Decodes one stream, live or not, from pieces of any size. `dtype` is float64, float32, int32 or int16."""

    def __init__(self, dtype: DTypeLike = "float64") -> None:
        self._dtype, self._bits = dtype, pcm.FORMATS[format_of(dtype)].bits
        self._decoder, self._clipped = PushDecoder(), 0
        self._failure: Error | None = None
        load_early()

    @property
    def rate(self) -> int | None:
        """Known once the header has come, as is `channels`."""
        return self._decoder.header.layout.rate if self._decoder.header else None

    @property
    def channels(self) -> int | None:
        return self._decoder.header.layout.channels if self._decoder.header else None

    def decode(self, data: bytes | bytearray | memoryview) -> NDArray[Any]:
        """The samples that these bytes complete, which may be none. One channel comes as a vector."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise SettingsError(f"decode takes bytes, not {type(data).__name__}")
        if self._failure:
            raise self._failure
        try:
            pieces = self._decoder.add(bytes(data))
        except Error as error:
            self._failure = error
            raise
        samples = np.concatenate(pieces) if pieces else np.empty((0, self.channels or 1), np.float32)
        if self._bits and self._decoder.header and self._decoder.header.layout.is_float:
            self._clipped += pcm.count_clipped(samples)
        converted = pcm.converted(samples, self._bits, self._dtype)
        return converted if converted.shape[1] > 1 else converted[:, 0]

    def finish(self) -> None:
        """Raise unless the stream has come to its end."""
        if self._failure:
            raise self._failure
        self._decoder.finish()
        if self._clipped:
            warnings.warn(clipping_warning(self._clipped), AudioWarning, stacklevel=2)
