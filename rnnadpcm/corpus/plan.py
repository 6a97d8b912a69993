"""Deciding what becomes of each file, before any work starts."""

import hashlib
import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from rnnadpcm.audio.signatures import RECORDING_SUFFIXES, STREAM_SUFFIX
from rnnadpcm.corpus.actions import FileAction, Options, choose
from rnnadpcm.corpus.folders import Folder, Mirror, parent_of
from rnnadpcm.corpus.naming import is_tar_name, source_name, telling_suffix
from rnnadpcm.corpus.walk import Entry, same_folder, walk
from rnnadpcm.errors import FileError
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.system.access import EVERYONE
from rnnadpcm.system.partials import is_partial
from rnnadpcm.system.recordings import is_running

_LONGEST_NAME_BYTES = 255


class Shard(NamedTuple):
    number: int
    """From 0."""
    total: int

    def holds(self, relative: str) -> bool:
        """By name alone, so that files keep their shard when others come and go."""
        digest = hashlib.sha256(os.fsencode(relative)).digest()
        return int.from_bytes(digest[:8], "little") % self.total == self.number


class Job(NamedTuple):
    action: FileAction | Literal["empty_folder", "link", "tar", "leave_out", "fail"]
    source: str
    target: str | None = None
    size: int = 0
    allowed: int = EVERYONE
    """The permissions that the output may take from the source."""
    detail: str = ""
    """Why it fails or is left out, or where a link leads."""
    new: bool = False
    """Whether an empty folder is still to be made."""


@dataclass(frozen=True)
class Selection:
    inputs: Sequence[str]
    out_dir: str | None = None
    """Without it, each output goes beside its input."""
    audio_only: bool = False
    shard: Shard | None = None
    also_read: Sequence[str] = ()
    """Other files that no output may replace, such as a model."""


class Plan(NamedTuple):
    jobs: list[Job]
    folders: list[Folder]
    """To be made before the jobs are done."""
    warnings: list[str]
    links_out: int
    """How many links were followed out of a tree."""


def plan(selection: Selection, options: Options) -> Plan:
    """The work of this shard. A job that cannot be done has the action "fail"."""
    out_dir, shard = selection.out_dir, selection.shard
    if out_dir and Path(out_dir).exists() and not Path(out_dir).is_dir():
        raise FileError(f"{out_dir}: is not a folder")
    if out_dir and any(same_folder(path, out_dir) for path in selection.inputs):
        raise FileError(f"{out_dir}: the output folder must differ from the input folder")
    entries = list({entry.path: entry for entry in walk(selection.inputs, out_dir)}.values())
    planner = _Planner(entries, selection, options)
    # Clashes are found among all the files, since the two sides may fall into different shards.
    planned = _without_clashes({entry: job for entry in entries if (job := planner.job_for(entry))}, selection)
    ours = {entry: job for entry, job in planned.items() if shard is None or shard.holds(entry.relative)}
    return Plan(
        [job for job in ours.values() if job.action != "leave_out"],
        planner.folders(ours),
        [job.detail for job in ours.values() if job.action == "leave_out"],
        sum(entry.leaves_tree for entry in entries if entry.kind == "folder" or entry in ours),
    )


class _Planner:
    def __init__(self, entries: Sequence[Entry], selection: Selection, options: Options) -> None:
        self._options = options
        self._mirror = Mirror(selection.out_dir) if selection.out_dir else None
        self._copying = self._mirror is not None and not selection.audio_only
        self._keeps_bytes = isinstance(options, EncodeOptions) and options.keeps_bytes
        mirrored = [entry for entry in entries if not entry.in_output and entry.kind != "above"]
        self._occupied = {parent_of(entry.relative) for entry in mirrored} | {""}
        self._folder_places = {entry.relative for entry in mirrored if entry.kind != "file"}
        for entry in mirrored:
            if entry.kind == "folder" and self._mirror:
                self._mirror.add_folder(entry)

    def job_for(self, entry: Entry) -> Job | None:
        try:
            return self._in_output(entry) if entry.in_output else self._job_for(entry)
        except FileError as error:
            return Job("fail", entry.path, detail=str(error))

    def folders(self, jobs: dict[Entry, Job]) -> list[Folder]:
        wanted = [""]
        for entry, job in jobs.items():
            if job.target:
                wanted += entry.relative if entry.kind == "folder" else parent_of(entry.relative), entry.first_place
        return self._mirror.folders(wanted) if self._mirror else []

    def _job_for(self, entry: Entry) -> Job | None:
        mirror = self._mirror
        if entry.kind == "dangling" and not self._needs_its_content(entry):
            target = self._target(entry.relative)
            return Job("link", entry.path, target, detail=os.readlink(entry.path)) if self._copying else None  # noqa: PTH115
        if entry.problem:
            raise FileError(f"{entry.path}: {entry.problem}")
        if entry.kind == "above":
            return _left_out(entry, "it is a link to a folder above the tree")
        if entry.kind == "file":
            return self._for_file(entry)
        if mirror is None:
            return None
        target = mirror.path_of(entry.relative)
        if entry.kind == "repeat":
            way = posixpath.relpath(f"/{entry.first_place}", f"/{parent_of(entry.relative)}")
            return Job("link", entry.path, target, detail=way)
        is_empty = self._copying and entry.relative not in self._occupied
        return Job("empty_folder", entry.path, target, new=not os.path.lexists(target)) if is_empty else None

    def _needs_its_content(self, dangling: Entry) -> bool:
        """Missing streams and audio are errors, but a lossless archive can give back the link in place of audio."""
        suffix = telling_suffix(dangling.path)
        codes_audio = isinstance(self._options, EncodeOptions) and not (self._keeps_bytes and self._copying)
        return suffix in RECORDING_SUFFIXES if codes_audio else suffix == STREAM_SUFFIX

    def _for_file(self, entry: Entry) -> Job | None:
        mirror = self._mirror
        place = entry.relative if mirror else entry.path
        if entry.named and is_tar_name(place):
            return Job("tar", entry.path, self._target(place), entry.size)
        if is_running(entry.path):  # An error, so that nobody takes the folder for done and deletes it.
            raise FileError(f"{entry.path}: is a recording that is still being made; run this again when it has ended")
        if _is_unfinished(entry) and not self._keeps_bytes:
            return _left_out(entry, "it is an output that was never finished")
        regular = not entry.named or Path(entry.path).is_file()
        choice = choose(entry.path, place, self._options, named=entry.named, peek=regular)
        if choice.action == "copy" and not self._copying:
            return None
        if self._keeps_bytes and not entry.named and self._cannot_be_named(choice.name):
            # A copy keeps the bytes too, if decoding will take it for one.
            on_decoding = choose(entry.path, place, None)
            choice = on_decoding if on_decoding.action == "copy" else choice
        allowed = mirror.allowed(entry) if mirror else EVERYONE
        return Job(choice.action, entry.path, self._target(choice.name), entry.size, allowed)

    def _target(self, place: str) -> str | None:
        return self._mirror.path_of(place) if self._mirror else place if self._options else None

    def _cannot_be_named(self, name: str) -> bool:
        return name in self._folder_places or len(os.fsencode(name.rpartition("/")[2])) > _LONGEST_NAME_BYTES

    def _in_output(self, entry: Entry) -> Job | None:
        """What could be an input there is not taken for one, and is named unless this run writes it."""
        if entry.kind != "file" or entry.problem or _is_unfinished(entry):
            return None
        is_stream = choose(entry.path, entry.relative, None).action == "test"
        if isinstance(self._options, EncodeOptions):
            could_be_input = not is_stream and choose(entry.path, entry.relative, self._options).action != "copy"
        else:
            could_be_input = is_stream
        return _left_out(entry, "it lies in the output folder") if could_be_input else None


def _is_unfinished(entry: Entry) -> bool:
    return not entry.named and is_partial(entry.relative.rpartition("/")[2])


def _left_out(entry: Entry, reason: str) -> Job:
    return Job("leave_out", entry.path, detail=f"{entry.path}: left out, since {reason}")


def _without_clashes(jobs: dict[Entry, Job], selection: Selection) -> dict[Entry, Job]:
    """Fail each job whose output is an input, or is already the output of another job."""
    real_folder = cache(os.path.realpath)

    def place(path: str) -> tuple[str, str]:
        folder, name = os.path.split(path)
        return real_folder(folder), name

    read = [*(job.source for entry, job in jobs.items() if not entry.in_output), *selection.also_read]
    read += (os.path.realpath(entry.path) for entry in jobs if entry.barriers is not None or entry.named)
    taken = dict.fromkeys(map(place, read), "is one of the inputs")
    outcome = dict(jobs)
    # talk.wav belongs to talk.wav.rna before it does to talk.rna.
    for entry, job in sorted(jobs.items(), key=lambda each: _adds_extension(each[1])):
        if job.target is None or job.action == "empty_folder":
            continue
        if clash := taken.get(place(job.target)):
            outcome[entry] = Job("fail", job.source, detail=f"{job.source}: its output {job.target} {clash}")
        else:
            taken[place(job.target)] = f"is also that of {job.source}"
    return {entry: job for entry, job in outcome.items() if not (entry.in_output and place(entry.path) in taken)}


def _adds_extension(job: Job) -> bool:
    decodes = job.action in ("decode", "restore")
    return decodes and os.path.split(job.target or "")[1] != os.path.split(source_name(job.source))[1]
