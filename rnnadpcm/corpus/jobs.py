"""Doing planned jobs. The same code runs in this process, in a local worker and on a cluster."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rnnadpcm.corpus import resume
from rnnadpcm.corpus.actions import Options, options_for, perform
from rnnadpcm.corpus.plan import Job
from rnnadpcm.errors import Error, FileError
from rnnadpcm.files.jobs import Report, Running
from rnnadpcm.system.inputs import file_errors
from rnnadpcm.system.outputs import Planned
from rnnadpcm.system.partials import Batch, ExistsError
from rnnadpcm.system.syncing import sync_folder, sync_folders


def run_batch(jobs: Sequence[Job], options: Options, running: Running) -> list[Report]:
    """The outputs are on disk on return. A failure comes back as a report. Running a job twice does no harm."""
    with Batch() as batch:
        reports = [_report(job, options, running, batch) for job in jobs]
        errors = batch.commit()
    for number, job in enumerate(jobs):
        if job.target and (error := errors.get(job.target)):
            # What appeared meanwhile is judged as if it had been there before: another run may have done this job.
            appeared = isinstance(error, ExistsError)
            reports[number] = _report(job, options, running, None) if appeared else _failed(job, error)
    # A killed run may have named its last outputs and not yet put the names on disk.
    sync_folders(os.path.split(each.output)[0] for each in reports if each.status == "skipped" and each.output)
    return reports


def _report(job: Job, options: Options, running: Running, batch: Batch | None) -> Report:
    try:
        return _run(job, options, running, batch)
    except Error as error:
        return _failed(job, error)


def _failed(job: Job, error: Error) -> Report:
    return Report(job.source, job.target, "failed", error=error)


def _run(job: Job, options: Options, running: Running, batch: Batch | None) -> Report:
    source, target, action = job.source, job.target, job.action
    if action == "fail" or action == "leave_out" or action == "tar":
        raise FileError(job.detail)
    if target is None:
        return perform(source, None, None, running)
    if action == "link":
        return _link(job, target, running)
    if action == "empty_folder":
        if not Path(target).is_dir():
            raise FileError(f"{target}: the folder cannot be made")
        return Report(source, target, "copied" if job.new else "skipped")
    options = options_for(action, options)
    if running.overwrite or not os.path.lexists(target):
        try:
            return replace(perform(source, Planned(target, job.allowed, batch), options, running), output=target)
        except ExistsError:
            pass
    return resume.confirm(source, target, options, running)


def _link(job: Job, target: str, running: Running) -> Report:
    """A second way to a folder, and a link to nothing, are links in the output too."""
    link, warnings = Path(target), () if Path(job.source).exists() else ("it leads to nothing, and is kept as a link",)
    with file_errors(target):
        if link.is_symlink() and link.readlink() == Path(job.detail):
            return Report(job.source, target, "skipped", warnings=warnings)
        if os.path.lexists(link):
            if not running.overwrite:
                raise ExistsError.at(target)
            link.unlink()
        link.symlink_to(job.detail, target_is_directory=True)
    sync_folder(str(link.parent))
    return Report(job.source, target, "copied", warnings=warnings)
