"""Spreading planned jobs over cores or a cluster."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import monotonic

from rnnadpcm.corpus.jobs import run_batch, run_job
from rnnadpcm.corpus.plan import Job, Options
from rnnadpcm.corpus.pools import Pool, dask_pool, local_pool
from rnnadpcm.files.jobs import Report, Running
from rnnadpcm.system.partials import remove_partials
from rnnadpcm.system.threads import all_cores

_FILE_WEIGHT = 1 << 14
"""A job weighs its bytes and this, which keeps a batch to 64 files."""
_BATCH_WEIGHT = 1 << 20
_LARGE_FILE_BYTES = 1 << 21
_CENSUS_INTERVAL_S = 1.0


def run_jobs(
    jobs: Sequence[Job], options: Options, running: Running, scheduler: str | None = None
) -> Generator[Report, None, None]:
    """A report for each job, as they finish. Progress is told as a share of 1."""
    meter = _Meter(jobs, running)
    try:
        if scheduler:
            with dask_pool(scheduler) as pool:
                yield from _run_on(pool, jobs, options, meter, absolute=True)
        else:
            yield from _run_locally(jobs, options, meter)
    finally:
        remove_partials(job.target for job in jobs if job.target)


class _Meter:
    """Turns finished jobs, and the seconds within a long one, into one measure of progress."""

    def __init__(self, jobs: Sequence[Job], running: Running) -> None:
        self.running, self.total, self._done = running, sum(map(_weight, jobs)), 0

    def finish(self, jobs: Sequence[Job]) -> None:
        self._done += sum(map(_weight, jobs))
        self._tell(0)

    def within(self, job: Job) -> Callable[[float, float | None], None]:
        return lambda done, total: self._tell(job.size * min(1, done / total) if total else 0)

    def _tell(self, part: float) -> None:
        if self.running.progress:
            self.running.progress((self._done + part) / self.total, 1)


def _run_locally(jobs: Sequence[Job], options: Options, meter: _Meter) -> Iterator[Report]:
    workers = meter.running.threads or all_cores()
    # A file that would keep one worker busy long after the others is coded here, on all threads.
    large = max(_LARGE_FILE_BYTES, meter.total // (4 * workers))
    waiting, kernels_loaded = [], False
    for job in jobs:
        # So is the first one to use the kernels: any compiling then happens once, before the workers start.
        if workers == 1 or job.size > large or not (kernels_loaded or job.action == "copy"):
            report = run_job(job, options, replace(meter.running, progress=meter.within(job)))
            kernels_loaded |= report.status != "failed" and report.seconds > 0
            meter.finish([job])
            yield report
        else:
            waiting.append(job)
    if waiting:
        with local_pool(min(workers, len(waiting))) as pool:
            yield from _run_on(pool, waiting, options, meter, absolute=False)


def _run_on(pool: Pool, jobs: Sequence[Job], options: Options, meter: _Meter, *, absolute: bool) -> Iterator[Report]:
    """With `absolute`, workers get absolute paths, since they may have another working directory."""
    running = Running(meter.running.overwrite, threads=1)
    slots, counted_at = pool.slots(), monotonic()
    batches = _batches(jobs, lambda: slots)
    in_flight: dict[Future[list[Report]], list[Job]] = {}
    while True:
        for batch in islice(batches, max(0, 2 * max(1, slots) - len(in_flight))):
            sent = [_absolute(job) for job in batch] if absolute else batch
            in_flight[pool.executor.submit(run_batch, sent, options, running)] = batch
        if not in_flight:
            return
        for future in wait(in_flight, _CENSUS_INTERVAL_S, FIRST_COMPLETED).done:
            batch = in_flight.pop(future)
            for job, report in zip(batch, future.result(), strict=True):
                yield replace(report, file=job.source, output=job.target) if absolute else report
            meter.finish(batch)
        if monotonic() - counted_at >= _CENSUS_INTERVAL_S:
            slots, counted_at = pool.slots(), monotonic()


def _batches(jobs: Sequence[Job], slots: Callable[[], int]) -> Iterator[list[Job]]:
    """Batches shrink towards the end, so that the workers finish together."""
    left = sum(map(_weight, jobs))
    batch, weight = [], 0
    for job in jobs:
        batch.append(job)
        weight += _weight(job)
        if weight >= min(_BATCH_WEIGHT, left // (4 * max(1, slots()))):
            yield batch
            left -= weight
            batch, weight = [], 0


def _weight(job: Job) -> int:
    return job.size + _FILE_WEIGHT


def _absolute(job: Job) -> Job:
    return job._replace(source=str(Path(job.source).absolute()), target=job.target and str(Path(job.target).absolute()))
