"""How files are shared out among workers."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

_FILE_WEIGHT = 1 << 14
"""A file weighs its bytes and this, which keeps a batch to 64 files."""
_BATCH_WEIGHT = 1 << 20
_LARGE_FILE_BYTES = 1 << 21
_SHARES_A_WORKER = 4


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


_File = TypeVar("_File", bound=_Sized)


def weight_of(files: Iterable[_Sized]) -> int:
    return sum(file.size + _FILE_WEIGHT for file in files)


def batches(files: Iterable[_File], workers: Callable[[], int], total: int | None = None) -> Iterator[list[_File]]:
    """They are small wherever the end may be near, so that the workers finish together.

    That is towards the `total` weight or, if that is not known, at the start.
    """
    batch, weight, done = [], 0, 0
    for file in files:
        batch.append(file)
        weight += weight_of([file])
        to_share = done if total is None else total - done
        if weight >= min(_BATCH_WEIGHT, to_share // (_SHARES_A_WORKER * max(1, workers()))):
            yield batch
            batch, weight, done = [], 0, done + weight
    if batch:
        yield batch


def is_large(size: int, total: int, workers: int) -> bool:
    """Whether a file would keep one worker busy long after the others."""
    return size > max(_LARGE_FILE_BYTES, total // (_SHARES_A_WORKER * workers))
