"""Spreading planned jobs over cores or a cluster."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic

from rnnadpcm.corpus.actions import Options
from rnnadpcm.corpus.folders import make_folders
from rnnadpcm.corpus.jobs import run_batch
from rnnadpcm.corpus.plan import Job, Plan
from rnnadpcm.corpus.pools import Pool, dask_pool, local_pool
from rnnadpcm.corpus.sharing import batches, is_large, weight_of
from rnnadpcm.errors import Error, SettingsError
from rnnadpcm.files.jobs import Report, Running
from rnnadpcm.system.inputs import open_input
from rnnadpcm.system.outputs import Planned
from rnnadpcm.system.partials import remove_partials
from rnnadpcm.system.threads import all_cores

_CENSUS_INTERVAL_S = 1.0


def run_plan(
    plan: Plan, options: Options, running: Running, scheduler: str | None = None, *, audio_only: bool = False
) -> Generator[Report, None, None]:
    """A report for each job, as they finish. Progress is told as a share of 1."""
    meter = _Meter(plan.jobs, running)
    jobs, tars = [job for job in plan.jobs if job.action != "tar"], [job for job in plan.jobs if job.action == "tar"]
    if scheduler and tars:
        raise SettingsError(f"{tars[0].source}: a tar is read on one machine, and cannot be spread over a cluster")
    make_folders(plan.folders)
    try:
        if scheduler:
            with dask_pool(scheduler) as pool:
                yield from _run_on(pool, jobs, options, meter, absolute=True)
        else:
            yield from _run_locally(jobs, options, meter)
        for job in tars:
            yield from _run_tar(job, options, meter, audio_only)
    finally:
        remove_partials(job.target for job in plan.jobs if job.target)


class _Meter:
    """Turns finished jobs, and the seconds within a long one, into one measure of progress."""

    def __init__(self, jobs: Sequence[Job], running: Running) -> None:
        self.running, self.total, self._done = running, weight_of(jobs), 0

    def finish(self, jobs: Sequence[Job]) -> None:
        self._done += weight_of(jobs)
        self._tell(0)

    def within(self, job: Job) -> Running:
        """For a job that is done in this process."""
        return replace(self.running, progress=lambda done, of: self._tell(job.size * min(1, done / of) if of else 0))

    def _tell(self, part: float) -> None:
        if self.running.progress:
            self.running.progress((self._done + part) / self.total, 1)


def _run_tar(job: Job, options: Options, meter: _Meter, audio_only: bool) -> Iterator[Report]:
    from rnnadpcm.corpus.tars import run_tar

    try:
        with open_input(job.source) as source:
            target = Planned(job.target) if job.target else None
            yield from run_tar(source, target, options, meter.within(job), audio_only=audio_only)
    except Error as error:
        yield Report(job.source, job.target, "failed", error=error)
    meter.finish([job])


def _run_locally(jobs: Sequence[Job], options: Options, meter: _Meter) -> Iterator[Report]:
    workers = meter.running.threads or all_cores()
    waiting, kernels_loaded = [], False
    for job in jobs:
        # A large file is coded here, on all threads. So is the first one to use the kernels: any compiling then
        # happens once, before the workers start.
        if is_large(job.size, meter.total, workers) or not (kernels_loaded or job.action == "copy"):
            (report,) = run_batch([job], options, meter.within(job))
            kernels_loaded |= report.status != "failed" and report.seconds > 0
            meter.finish([job])
            yield report
        else:
            waiting.append(job)
    if workers > 1 and len(waiting) > 1:
        with local_pool(min(workers, len(waiting))) as pool:
            yield from _run_on(pool, waiting, options, meter, absolute=False)
        return
    for batch in batches(waiting, lambda: 1, weight_of(waiting)):
        yield from run_batch(batch, options, meter.within(batch[-1]))
        meter.finish(batch)


def _run_on(pool: Pool, jobs: Sequence[Job], options: Options, meter: _Meter, *, absolute: bool) -> Iterator[Report]:
    """With `absolute`, workers get absolute paths, since they may have another working directory."""
    running = Running(meter.running.overwrite, threads=1)
    slots, counted_at = pool.slots(), monotonic()
    unsent = batches(jobs, lambda: slots, weight_of(jobs))
    in_flight: dict[Future[list[Report]], list[Job]] = {}
    finished: SimpleQueue[Future[list[Report]]] = SimpleQueue()
    while True:
        for batch in islice(unsent, max(0, pool.backlog + 2 * max(1, slots) - len(in_flight))):
            sent = [_absolute(job) for job in batch] if absolute else batch
            future = pool.executor.submit(run_batch, sent, options, running)
            in_flight[future] = batch
            future.add_done_callback(finished.put)
        if not in_flight:
            return
        with suppress(Empty):
            future = finished.get(timeout=_CENSUS_INTERVAL_S)
            batch = in_flight.pop(future)
            for job, report in zip(batch, future.result(), strict=True):
                yield replace(report, file=job.source, output=job.target) if absolute else report
            meter.finish(batch)
        if monotonic() - counted_at >= _CENSUS_INTERVAL_S:
            slots, counted_at = pool.slots(), monotonic()


def _absolute(job: Job) -> Job:
    return job._replace(source=str(Path(job.source).absolute()), target=job.target and str(Path(job.target).absolute()))
