"""Libraries believe a header's length, so they get a copy in which a stale one is unknown."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from rnnadpcm.system.inputs import Input


@contextmanager
def patched(source: Input, position: int, data: bytes) -> Iterator[IO[bytes]]:
    with source.rewound().spooled() as copy:
        copy.seek(position)
        copy.write(data)
        copy.flush()
        yield copy
