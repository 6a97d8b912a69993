"""A tar as a tree: member for member and in order, on all cores.

Members that are coded pass through numbered files in a private temporary folder, a few batches at a time.
"""

import io
import tarfile
import tempfile
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rnnadpcm.corpus.actions import Choice, Options, choose, options_for, perform
from rnnadpcm.corpus.pools import local_pool
from rnnadpcm.corpus.sharing import batches, is_large
from rnnadpcm.corpus.tar_files import TarWriter, read_members, write_members
from rnnadpcm.corpus.tar_links import Renamings
from rnnadpcm.errors import Error, FileError
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.decoding import DecodeOptions
from rnnadpcm.files.jobs import Report, Running, refuse_audio_name
from rnnadpcm.system.inputs import File, Input, Scratch, file_errors, name_of
from rnnadpcm.system.outputs import open_output
from rnnadpcm.system.threads import all_cores

_BATCHES_A_WORKER = 4
"""Results leave in order, so workers need more in hand than for a folder."""
_IN_MEMORY_BYTES = 1 << 16


class _Task(NamedTuple):
    source: Scratch
    target: Scratch | None
    options: Options


class _Member(NamedTuple):
    info: tarfile.TarInfo
    name: str
    """The output's."""
    task: _Task | None = None
    content: bytes | Scratch | None = None
    """Of a file that is copied."""

    @property
    def size(self) -> int:
        return self.info.size

    def remove_scratches(self) -> None:
        for file in (self.task.source, self.task.target) if self.task else (self.content,):
            if isinstance(file, Scratch):
                Path(file).unlink(missing_ok=True)


_Reports = list[Report | None]


def run_tar(
    source: Input, target: File | None, options: Options, running: Running, *, audio_only: bool = False
) -> Generator[Report, None, None]:
    """A report for each file. One that fails is left out. Without a target, the streams are tested.

    Progress is told in bytes of the source.
    """
    with ExitStack() as stack:
        writer, out_name = None, None if target is None else name_of(target)
        if target is not None:
            refuse_audio_name(target)
            output = stack.enter_context(open_output(target, overwrite=running.overwrite, source=source))
            tar = stack.enter_context(write_members(output.file, name_of(target)))
            renamings = stack.enter_context(closing(Renamings()))
            lossy = isinstance(options, EncodeOptions) and not options.keeps_bytes
            writer = _Writer(tar, renamings, source.name, name_of(target), audio_only, lossy)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="rnnadpcm-"))
        members = _unpack(source, out_name, options, folder, copying=bool(writer) and not audio_only)
        damage: list[FileError] = []
        if isinstance(options, DecodeOptions) and options.salvage:
            members = _until_damage(members, damage)
        for member, report in stack.enter_context(closing(_in_order(members, source.size, running))):
            if writer:
                report = writer.add(member, report)
            member.remove_scratches()
            if report:
                yield report
            if running.progress:
                running.progress(source.position, source.size)
    for error in damage:
        yield Report(source.name, out_name, "failed", error=FileError(f"{error}; the members before that were kept"))


def _until_damage(members: Iterator[_Member], damage: list[FileError]) -> Iterator[_Member]:
    try:
        yield from members
    except FileError as error:
        damage.append(error)


def _unpack(source: Input, out_name: str | None, options: Options, folder: str, *, copying: bool) -> Iterator[_Member]:
    for number, (info, content) in enumerate(read_members(source)):
        if content is None:
            yield _Member(info, info.name)
            continue
        choice = choose(content, info.name, options)
        if choice.action == "copy" and not copying:
            continue
        if choice.action == "copy" and info.size <= _IN_MEMORY_BYTES:
            yield _Member(info, info.name, content=content.read(info.size))
            continue
        scratch = Scratch(f"{folder}/{number}", content.name)
        with file_errors(f"temporary copy of {content.name}"), Path(scratch).open("wb") as file:
            file.writelines(content.pieces())
        yield _member(info, choice, scratch, out_name, options)


def _member(info: tarfile.TarInfo, choice: Choice, scratch: Scratch, out_name: str | None, options: Options) -> _Member:
    if choice.action == "copy":
        return _Member(info, info.name, content=scratch)
    target = Scratch(f"{scratch.path}.out", f"{out_name}/{choice.name}") if out_name else None
    return _Member(info, choice.name, _Task(scratch, target, options_for(choice.action, options)))


def _in_order(
    members: Iterator[_Member], size: int | None, running: Running
) -> Generator[tuple[_Member, Report | None], None, None]:
    workers = running.threads or all_cores()
    waiting: deque[tuple[list[_Member], Future[_Reports]]] = deque()
    kernels_loaded, seen = False, 0
    with local_pool(workers) as pool:
        for batch in batches(members, lambda: workers):
            tasks = [member.task for member in batch]
            seen += sum(member.size for member in batch)
            # As in a folder, the first member and the large ones are coded here, on all threads.
            large = is_large(batch[-1].size, max(seen, size or 0), workers)
            if workers == 1 or large or not kernels_loaded or not any(tasks):
                future: Future[_Reports] = Future()
                future.set_result(_run_tasks(tasks, running.threads))
                kernels_loaded |= any(tasks)
            else:
                future = pool.executor.submit(_run_tasks, tasks, 1)
            waiting.append((batch, future))
            while waiting and (waiting[0][1].done() or len(waiting) > _BATCHES_A_WORKER * workers):
                batch, future = waiting.popleft()
                yield from zip(batch, future.result(), strict=True)
        for batch, future in waiting:
            yield from zip(batch, future.result(), strict=True)


def _run_tasks(tasks: Sequence[_Task | None], threads: int | None) -> _Reports:
    return [task and _run_task(task, threads) for task in tasks]


def _run_task(task: _Task, threads: int | None) -> Report:
    try:
        return perform(*task, Running(threads=threads))
    except Error as error:
        return Report(task.source.name, task.target.name if task.target else None, "failed", error=error)


@dataclass(frozen=True)
class _Writer:
    tar: TarWriter
    renamings: Renamings
    in_name: str
    out_name: str
    audio_only: bool
    lossy: bool
    """Otherwise the tar may be the only copy, so that even members whose names clash must all be kept."""

    def add(self, member: _Member, report: Report | None) -> Report | None:
        """`report` is that of the member's task, if it had one."""
        info, name, link = member.info, member.name, member.info.linkname
        if report and report.error:
            return report
        report = report or Report(f"{self.in_name}/{info.name}", None, "copied")
        if (info.islnk() or info.issym()) and (renamed := self.renamings.for_link(info)):
            name, link = renamed
        elif info.islnk():
            return (
                None if self.audio_only else _failed(report, f"it is a hard link to {link}, which is not in the output")
            )
        if self.renamings.is_taken(info.name, name):
            clash = f"its output {name} is also that of an earlier member"
            if self.lossy:
                return _failed(report, clash)
            report = replace(
                report, warnings=(*report.warnings, f"{clash}; the tar holds both, but unpacking keeps one")
            )
        self.renamings.add(info.name, name)
        content = member.task.target if member.task else member.content
        if isinstance(content, Scratch):
            with Path(content).open("rb") as file:
                self.tar.add(info, name, content=file, size=Path(content).stat().st_size)
        else:
            self.tar.add(info, name, link=link, content=io.BytesIO(content or b""), size=len(content or b""))
        return None if info.isdir() and not report.warnings else replace(report, output=f"{self.out_name}/{name}")


def _failed(report: Report, cause: str) -> Report:
    return Report(report.file, None, "failed", error=FileError(f"{report.file}: {cause}"))
