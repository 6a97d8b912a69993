"""The two places where batches of jobs run: processes on this machine, and a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from time import monotonic
from typing import NamedTuple

from rnnadpcm.errors import Error, SettingsError

CONNECT_TIMEOUT_S = 10
WORKERLESS_TIMEOUT_S = 60
_CLUSTER_BACKLOG = 4096
"""An adaptive cluster grows by the work that it can see."""
_MOST_WINDOWS_WORKERS = 61


class Pool(NamedTuple):
    executor: Executor
    slots: Callable[[], int]
    """How many batches can run at once just now. It raises when none ever will."""
    backlog: int = 0
    """How many batches to hand over beyond those that keep the slots busy."""


@contextmanager
def local_pool(workers: int) -> Iterator[Pool]:
    """Processes, since the Python between kernel calls would keep threads from scaling on short files."""
    workers = min(workers, _MOST_WINDOWS_WORKERS) if sys.platform == "win32" else workers
    stop_signal, stop = multiprocessing.Pipe(duplex=False)
    with stop_signal, stop, ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(stop_signal,)) as pool:
        try:
            yield Pool(pool, lambda: workers)
        except BaseException as error:
            stop.send(None)
            if isinstance(error, BrokenExecutor):
                raise Error("a worker process was killed; run the command again to resume") from error
            raise


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    try:
        import distributed
    except ImportError as error:
        raise SettingsError("a cluster needs Dask: pip install 'rnnadpcm[cluster]'") from error
    # The client has a level of its own, at which it tells of each result that was lost with its worker.
    for name in "distributed", "distributed.client":
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"{address}: no Dask scheduler answers: {error}") from error
    last_seen = monotonic()

    def slots() -> int:
        # Dask itself would wait for ever.
        nonlocal last_seen
        if client.status != "running":
            raise CancelledError
        if threads := sum(client.nthreads().values()):
            last_seen = monotonic()
        elif monotonic() - last_seen > WORKERLESS_TIMEOUT_S:
            raise Error(f"{address}: the scheduler has had no workers for {WORKERLESS_TIMEOUT_S} s")
        return int(threads)

    executor = client.get_executor(pure=False)
    try:
        yield Pool(executor, slots, _CLUSTER_BACKLOG)
    except (CancelledError, OSError) as error:
        raise Error(f"{address}: the scheduler was lost; run the command again to resume") from error
    except distributed.KilledWorker as error:
        raise Error(f"{address}: workers keep dying; run the command again to resume") from error
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise Error(f"{address}: the scheduler and its workers need this release of rnnadpcm: {cause}") from error
    finally:
        client.close(timeout=CONNECT_TIMEOUT_S)


def _start_worker(stop_signal: Connection) -> None:
    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        wait([parent.sentinel, stop_signal])
        os._exit(1)

    # The parent hears a terminal's signals too, and ends its workers before it clears up after them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()
