"""Deciding what becomes of each file, before any work starts."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from rnnadpcm.audio import signatures
from rnnadpcm.corpus.naming import decoded_name, encoded_name
from rnnadpcm.corpus.walk import Entry, walk
from rnnadpcm.errors import FileError
from rnnadpcm.files.decoding import DecodeOptions
from rnnadpcm.files.encoding import EncodeOptions
from rnnadpcm.system.inputs import open_input

Action = Literal["encode", "encode_raw", "decode", "test", "copy", "make_folder", "fail"]
Options = EncodeOptions | DecodeOptions | None
"""They also say what the command is: None is for testing."""


class Shard(NamedTuple):
    number: int
    """From 0."""
    total: int

    def holds(self, relative: str) -> bool:
        """By name alone, so that files keep their shard when others come and go."""
        digest = hashlib.sha256(os.fsencode(relative)).digest()
        return int.from_bytes(digest[:8], "little") % self.total == self.number


class Job(NamedTuple):
    action: Action
    source: str
    target: str | None
    size: int
    problem: str | None = None


@dataclass(frozen=True)
class Selection:
    inputs: Sequence[str]
    out_dir: str | None = None
    """Without it, each output goes beside its input."""
    audio_only: bool = False
    shard: Shard | None = None


def plan(selection: Selection, options: Options) -> list[Job]:
    """The jobs of this shard. One that cannot be done has the action "fail"."""
    out_dir, shard = selection.out_dir, selection.shard
    if out_dir and Path(out_dir).exists():
        if not Path(out_dir).is_dir():
            raise FileError(f"{out_dir}: is not a folder")
        if any(Path(path).is_dir() and Path(path).samefile(out_dir) for path in selection.inputs):
            raise FileError(f"{out_dir}: the output folder must differ from the input folder")
    entries = {entry.path: entry for entry in walk(selection.inputs, out_dir)}.values()
    copying = out_dir is not None and not selection.audio_only
    planned = [(entry, job) for entry in entries if (job := _job_for(entry, options, out_dir, copying))]
    # Clashes are found among all the files, since the two sides may fall into different shards.
    jobs = zip(planned, _without_clashes([job for _, job in planned]), strict=True)
    return [job for (entry, _), job in jobs if shard is None or shard.holds(entry.relative)]


def _job_for(entry: Entry, options: Options, out_dir: str | None, copying: bool) -> Job | None:
    if entry.problem:
        return Job("fail", entry.path, None, 0, f"{entry.path}: {entry.problem}")
    try:
        action = "make_folder" if entry.empty_folder else _action_for(entry, options)
    except FileError as error:
        return Job("fail", entry.path, None, 0, str(error))
    if action in ("copy", "make_folder") and not copying:
        return None
    target = f"{out_dir.rstrip('/')}/{entry.relative}" if out_dir else entry.path
    if action == "decode" and isinstance(options, DecodeOptions):
        target = decoded_name(target, options.container)
    elif action in ("encode", "encode_raw"):
        target = encoded_name(target)
    return Job(action, entry.path, target if options else None, entry.size)


def _action_for(entry: Entry, options: Options) -> Action:
    """A file is ours if it was named, or if its extension or its first bytes say so."""
    suffix = entry.suffix
    if not isinstance(options, EncodeOptions):
        ours = entry.named or suffix == signatures.STREAM_SUFFIX or signatures.is_stream(_opening(entry))
        return "copy" if not ours else "decode" if options else "test"
    if options.raw and (
        entry.named or (suffix in signatures.AUDIO_SUFFIXES and signatures.may_be_raw(entry.path, _opening(entry)))
    ):
        return "encode_raw"
    ours = entry.named or suffix in signatures.AUDIO_SUFFIXES or signatures.has_audio_signature(_opening(entry))
    return "encode" if ours else "copy"


def _opening(entry: Entry) -> bytes:
    with open_input(entry.path) as source:
        return source.peek(16)


def _without_clashes(jobs: Sequence[Job]) -> Iterable[Job]:
    """Fail each job whose output is an input, or is already the output of an earlier job."""
    folders: dict[str, str] = {}

    def place(path: str) -> tuple[str, str]:
        folder, name = os.path.split(path)
        if folder not in folders:
            folders[folder] = os.path.realpath(folder)
        return folders[folder], name

    taken = {place(job.source): "is one of the inputs" for job in jobs}
    for job in jobs:
        if job.target is None or job.action == "make_folder":
            yield job
        elif clash := taken.get(place(job.target)):
            yield Job("fail", job.source, None, 0, f"{job.source}: its output {job.target} {clash}")
        else:
            taken[place(job.target)] = f"is also that of {job.source}"
            yield job
