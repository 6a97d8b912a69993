"""Regrouping audio that comes in pieces of one length and is wanted in pieces of another."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray


class FrameQueue:
    """Frames, first in and first out. They are copied only where a wanted piece spans several that were added."""

    def __init__(self, channels: int) -> None:
        self._pieces: deque[NDArray[Any]] = deque()
        self._nothing = np.empty((0, channels), np.float32)
        self._frames = 0

    def __len__(self) -> int:
        return self._frames

    def add(self, piece: NDArray[Any]) -> None:
        if len(piece):
            self._pieces.append(piece)
            self._frames += len(piece)

    def fill(self, pieces: Iterator[NDArray[Any]], frames: int) -> bool:
        """Add from `pieces` until this many frames are held. Returns whether there were enough."""
        while self._frames < frames and (piece := next(pieces, None)) is not None:
            self.add(piece)
        return self._frames >= frames

    def peek(self, frames: int) -> NDArray[Any]:
        """The first `frames`, or all if there are fewer."""
        parts = []
        for piece in self._pieces:
            if frames <= 0:
                break
            parts.append(piece[:frames])
            frames -= len(piece)
        return np.concatenate(parts) if len(parts) > 1 else parts[0] if parts else self._nothing

    def take(self, frames: int) -> NDArray[Any]:
        taken = self.peek(frames)
        self._frames -= (left := len(taken))
        while left > 0:
            piece = self._pieces.popleft()
            if len(piece) > left:
                self._pieces.appendleft(piece[left:])
            left -= len(piece)
        return taken
