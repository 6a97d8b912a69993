"""Audio that can be read many times, from any thread, and that waits in a temporary file when it is long."""

import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from rnnadpcm.audio import signatures
from rnnadpcm.audio.reading import RawFormat
from rnnadpcm.audio.source import CHUNK_FRAMES, Audio
from rnnadpcm.files.loading import open_samples
from rnnadpcm.runtime.arrays import Doubles
from rnnadpcm.settings import Exact
from rnnadpcm.system.inputs import File, file_errors, open_input

IN_MEMORY_BYTES = 1 << 23
_UNCOMPRESSED = ("PCM_", "ALAC_", "FLOAT", "DOUBLE")


class Recording:
    coded_bytes: int | None = None
    """The size that a codec gave it. Plain samples do not tell."""

    def __init__(self, audio: Audio, pieces: Iterable[Exact]) -> None:
        """`audio` describes the pieces."""
        self.audio, self.rate, self.channels, self.frames = audio, audio.rate, audio.channels, 0
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115  (`close` closes it.)
        self._lock, self._sums = threading.Lock(), np.zeros(audio.channels)
        try:
            for piece in pieces:
                with file_errors("temporary file"):
                    self._file.write(piece.astype(np.float64).tobytes())
                self._sums += piece.sum(axis=0, dtype=np.float64)
                self.frames += len(piece)
        except BaseException:
            self.close()
            raise

    @property
    def offsets(self) -> Doubles:
        """Each channel's DC offset."""
        return self._sums / max(self.frames, 1)

    def close(self) -> None:
        self._file.close()

    def read(self, start: int, count: int) -> Doubles:
        frame_bytes = 8 * self.channels
        with self._lock:
            self._file.seek(start * frame_bytes)
            data = self._file.read(count * frame_bytes)
        return np.frombuffer(data, np.float64).reshape(-1, self.channels)

    def pieces(self, frames: int) -> Iterator[Doubles]:
        return (self.read(start, frames) for start in range(0, self.frames, frames))

    def rewound(self) -> Audio:
        """The audio from its start, for an encoder."""
        return replace(self.audio, chunks=self.pieces(CHUNK_FRAMES), live=False, warnings=[])


@contextmanager
def open_recording(file: File, raw: RawFormat | None = None) -> Iterator[Recording]:
    """An audio file, or a stream as it decodes."""
    with open_input(file) as source:
        is_stream = signatures.holds_stream(source)
        with open_samples(source, raw) as (pieces, audio):
            recording = Recording(audio, pieces)
        if is_stream or not audio.sample_format.startswith(_UNCOMPRESSED):
            recording.coded_bytes = source.size or source.position
    with closing(recording):
        yield recording
