"""An audio backend with which lhotse reads streams in its own process."""

import os
from typing import Any

import numpy as np
from lhotse.audio.backend import AudioBackend, LibsndfileCompatibleAudioInfo, get_default_audio_backend
from lhotse.utils import compute_num_samples
from numpy.typing import NDArray

from rnnadpcm.api.reader import Reader
from rnnadpcm.audio.signatures import STREAM_SUFFIX, is_stream, suffix_of
from rnnadpcm.errors import SettingsError
from rnnadpcm.format.container import MAGIC


class StreamBackend(AudioBackend):  # type: ignore[misc]
    """Reads paths that end in .rna and streams in memory. All else, and all saving, goes to `others`."""

    def __init__(self, others: AudioBackend | None = None) -> None:
        self._others = others or get_default_audio_backend()

    def read_audio(
        self,
        path_or_fd: Any,
        offset: float = 0.0,
        duration: float | None = None,
        force_opus_sampling_rate: int | None = None,
    ) -> tuple[NDArray[np.float32], int]:
        if not _is_ours(path_or_fd):
            samples, rate = self._others.read_audio(path_or_fd, offset, duration, force_opus_sampling_rate)
            return samples, rate
        with Reader(path_or_fd) as reader:
            rate = reader.samplerate
            reader.seek(compute_num_samples(offset, rate))
            frames = -1 if duration is None else compute_num_samples(duration, rate)
            return reader.read(frames, dtype="float32", always_2d=True).T, rate

    def info(self, path_or_fd: Any, force_opus_sampling_rate: int | None = None) -> Any:
        if not _is_ours(path_or_fd):
            return self._others.info(path_or_fd, force_opus_sampling_rate)
        with Reader(path_or_fd) as reader:
            frames, rate = reader.frames, reader.samplerate
            if frames is None:
                raise SettingsError("a pipe does not tell its length")
            return LibsndfileCompatibleAudioInfo(reader.channels, frames, rate, frames / rate)

    def save_audio(self, *arguments: Any, **options: Any) -> None:
        self._others.save_audio(*arguments, **options)

    def supports_info(self) -> bool:
        return True

    def supports_save(self) -> bool:
        return bool(self._others.supports_save())


def _is_ours(file: Any) -> bool:
    if isinstance(file, str | os.PathLike):
        return suffix_of(os.fsdecode(file)) == STREAM_SUFFIX
    if not file.seekable():
        return False
    position, opening = file.tell(), file.read(len(MAGIC))
    file.seek(position)
    return is_stream(opening)
