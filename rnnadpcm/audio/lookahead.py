"""Reading headers and trailers by position, from a file or from a pipe."""

import io

from rnnadpcm.errors import AudioError
from rnnadpcm.system.inputs import Input

PIPE_LIMIT = 1 << 25
"""How far a pipe is read ahead, since all of that is held in memory."""
_SEARCH_BYTES = 1 << 20


class Lookahead:
    """Access to any byte from where the input stands. A file is left anywhere; a pipe does not move."""

    def __init__(self, source: Input) -> None:
        self.source = source
        self._start, self._seen = source.position, b""

    @classmethod
    def over(cls, data: bytes) -> "Lookahead":
        return cls(Input(io.BytesIO(data), ""))

    def at(self, position: int, count: int) -> bytes:
        """`count` bytes, or fewer at the end."""
        source = self.source
        if source.size is not None:
            source.seek(min(position, source.size))
            return source.peek(count)
        end = position + count - self._start
        if end > PIPE_LIMIT:
            raise AudioError(f"a header or trailer is damaged, or past the limit of {PIPE_LIMIT:,} bytes for a pipe")
        if end > len(self._seen):
            self._seen = source.peek_some(end, 2 * end)
        return self._seen[end - count : end]

    def reaches(self, position: int) -> bool:
        """Whether the input surely lasts up to `position`."""
        if self.source.size is not None:
            return position <= self.source.size
        return position - self._start <= PIPE_LIMIT and bool(self.at(position - 1, 1))

    def holds(self, start: int, *wanted: bytes) -> bool:
        """Whether any of these occurs in a file from `start` on."""
        places, size = range(start, self.source.size or 0, _SEARCH_BYTES), _SEARCH_BYTES + max(map(len, wanted))
        return any(each in piece for piece in (self.at(place, size) for place in places) for each in wanted)
