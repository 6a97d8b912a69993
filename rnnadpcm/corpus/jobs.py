"""Doing planned jobs. The same code runs in this process, in a local worker and on a cluster."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rnnadpcm.corpus import resume
from rnnadpcm.corpus.plan import Job, Options
from rnnadpcm.errors import Error, FileError
from rnnadpcm.files.decoding import DecodeOptions, decode_file, verify_file
from rnnadpcm.files.encoding import EncodeOptions, encode_file
from rnnadpcm.files.jobs import Report, Running, copy_file
from rnnadpcm.system.inputs import file_errors


def run_batch(jobs: Sequence[Job], options: Options, running: Running) -> list[Report]:
    return [run_job(job, options, running) for job in jobs]


def run_job(job: Job, options: Options, running: Running) -> Report:
    """A failure comes back as a report. Running a job twice, even at once, does no harm."""
    try:
        return _run(job, options, running)
    except Error as error:
        return Report(job.source, job.target, "failed", error=error)


def _run(job: Job, options: Options, running: Running) -> Report:
    source, target = job.source, job.target
    if job.problem:
        raise FileError(job.problem)
    if target is None:
        return verify_file(source, running)
    finished = not running.overwrite and os.path.lexists(target)
    folder = Path(target) if job.action == "make_folder" else Path(target).parent
    if not folder.is_dir():
        with file_errors(str(folder)):
            folder.mkdir(parents=True, exist_ok=True)
    if job.action == "make_folder":
        return Report(source, target, "skipped" if finished else "copied")
    # Should the output appear meanwhile, it is this same job's.
    running = replace(running, overwrite=True)
    if job.action == "copy":
        return resume.confirm_copied(source, target) if finished else copy_file(source, target, running)
    if isinstance(options, DecodeOptions):
        if finished:
            return resume.confirm_decoded(source, target, options)
        return decode_file(source, target, options, running)
    assert isinstance(options, EncodeOptions)
    if options.raw and job.action != "encode_raw":
        options = replace(options, raw=None)
    if not finished:
        return encode_file(source, target, options, running)
    report = resume.confirm_encoded(source, target, options)
    if options.verify:
        verify_file(target, running)
    return report
