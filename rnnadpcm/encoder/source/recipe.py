"""Gathering a source file's recipe while its samples are coded."""

import zlib
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from typing import IO

from rnnadpcm.format.container import Header
from rnnadpcm.format.container.header import Original
from rnnadpcm.format.recipe.steps import RAW_DEFLATE, Step, pack_step, read_steps
from rnnadpcm.format.recipe.uncompressed import plain_wav

_RECORD_BYTES = 1 << 20


class RecipeWriter:
    """The recipe follows the blocks, out of the way of excerpts, so it waits in a temporary file."""

    def __init__(self, original: Original, spool: IO[bytes]) -> None:
        self.original, self.file_crc = original, 0
        self._spool, self._deflater = spool, zlib.compressobj(wbits=RAW_DEFLATE)

    def add(self, step: Step, data: bytes) -> None:
        """`data` is what the source has in this step's place."""
        self.file_crc = zlib.crc32(data, self.file_crc)
        self._spool.write(self._deflater.compress(pack_step(step)))

    def finish(self, header: Header, frames: int) -> Iterator[bytes]:
        """The bodies of the recipe records. A plain WAV file needs none."""
        self._spool.write(self._deflater.flush())
        steps = read_steps(self._bodies(), header.layout.channels)
        plain = plain_wav(header.layout, header.sample_format, frames)
        if any(ours != usual for ours, usual in zip_longest(steps, plain)):
            yield from self._bodies()

    def _bodies(self) -> Iterator[bytes]:
        self._spool.seek(0)
        return iter(partial(self._spool.read, _RECORD_BYTES), b"")
