"""Running jobs on threads, with results in order and a bounded number in flight."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import TypeVar

_T = TypeVar("_T")

Progress = Callable[[float, float | None], None]
"""Told how much is done, and of how much if that is known."""

_SAMPLES_IN_FLIGHT = 1 << 26
_FEW_JOBS = 4
"""So many get a thread each. Finding the cores that a quota allows would take longer than they do."""


@cache
def all_cores() -> int:
    """The cores that this process may use, which a batch scheduler or a container's quota can limit."""
    from loky import cpu_count

    return int(cpu_count())


def thread_count(wanted: int | None, samples_per_job: int) -> int | None:
    """As many threads as wanted, but not so many that huge jobs fill the memory.

    None stands for all cores. Counting them takes longer than coding a short file, so it waits for more jobs.
    """
    most = max(1, _SAMPLES_IN_FLIGHT // samples_per_job)
    return wanted if most >= (wanted or os.cpu_count() or 1) else min(wanted or all_cores(), most)


def run_in_order(
    jobs: Iterable[Callable[[], _T]], threads: int | None, *, live: bool = False
) -> Generator[_T, None, None]:
    """The jobs' results. If `live`, the next job may be long in coming, and finished results do not wait for it."""
    jobs = iter(jobs)
    first = [] if live or threads == 1 else list(islice(jobs, _FEW_JOBS + 1))
    if live or len(first) > _FEW_JOBS:
        threads = threads or all_cores()
    else:
        threads = max(min(threads or os.cpu_count() or 1, len(first)), 1)
    if threads == 1:
        yield from (job() for job in chain(first, jobs))
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    # Wrapped in an iterator, the list lets go of the first jobs' samples once it is used up.
    futures = map(pool.submit, chain(iter(first), jobs))
    del first
    ahead = (_ahead_on_thread if live else _ahead)(futures, threads + 1)
    try:
        for future in ahead:
            yield future.result()
    finally:
        ahead.close()
        pool.shutdown(wait=False, cancel_futures=True)


def _ahead(items: Iterator[_T], count: int) -> Generator[_T, None, None]:
    waiting = deque(islice(items, count))
    for item in items:
        waiting.append(item)
        yield waiting.popleft()
    yield from waiting


def _ahead_on_thread(items: Iterator[_T], count: int) -> Generator[_T, None, None]:
    from queue import SimpleQueue

    waiting: SimpleQueue[tuple[_T] | Exception | None] = SimpleQueue()
    room, abandoned = threading.Semaphore(count), threading.Event()

    def fetch() -> None:
        try:
            for item in items:
                waiting.put((item,))
                room.acquire()
                if abandoned.is_set():
                    return
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    # A daemon, since a read from an idle pipe cannot be interrupted and must not keep the process alive.
    threading.Thread(target=fetch, daemon=True).start()
    try:
        while (entry := waiting.get()) is not None:
            if isinstance(entry, Exception):
                raise entry
            room.release()
            yield entry[0]
    finally:
        abandoned.set()
        room.release()
