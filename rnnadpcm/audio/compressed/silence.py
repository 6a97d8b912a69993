"""Silence for the time in which a file holds no audio."""

from collections.abc import Iterator

import numpy as np

from rnnadpcm.audio.source import CHUNK_FRAMES, Audio
from rnnadpcm.errors import AudioError
from rnnadpcm.settings import Exact

_MOST_HOURS = 24
"""A few bytes can claim any gap."""


class Silence:
    def __init__(self, audio: Audio) -> None:
        self._audio, self.frames = audio, 0

    def of(self, frames: int) -> Iterator[Exact]:
        self.frames += frames
        if self.frames > _MOST_HOURS * 3600 * self._audio.rate:
            raise AudioError(f"the gaps in its timestamps are past the limit of {_MOST_HOURS} hours")
        for start in range(0, frames, CHUNK_FRAMES):
            yield np.zeros((min(CHUNK_FRAMES, frames - start), self._audio.channels), np.float32)
