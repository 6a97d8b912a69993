"""Listing the files that a command line names, folders included."""

import errno
import os
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from rnnadpcm.audio.signatures import RECORDING_SUFFIXES
from rnnadpcm.corpus.naming import telling_suffix
from rnnadpcm.system.access import Access

_KEPT_AS_LINK = "the output holds the same link, perhaps from when it led to nothing; delete that link"


class Entry(NamedTuple):
    path: str
    relative: str
    """Its place under an output folder, with / between the parts."""
    size: int = 0
    named: bool = False
    """Whether the user named the file itself, and not a folder above it."""
    kind: Literal["file", "folder", "repeat", "above", "dangling"] = "file"
    """The last three are links that are not followed: to a listed folder, to one above the tree, and to nothing."""
    problem: str | None = None
    access: Access | None = None
    first_place: str = ""
    """Of a repeat: where its folder was listed."""
    barriers: frozenset[Access] | None = None
    """Of a link, and of nothing else: the folders on the way to what it leads to."""
    leaves_tree: bool = False
    in_output: bool = False


def walk(inputs: Sequence[str], out_dir: str | None = None) -> Iterator[Entry]:
    """In a stable order, each folder before its contents. Links are followed, but no folder is listed twice.

    A lone folder stands for its contents. Among other inputs it keeps its name.
    """
    for path in inputs:
        if os.path.isdir(path):
            name = os.path.basename(os.path.abspath(path))
            yield from _Tree(path, out_dir).entries(name if len(inputs) > 1 else "")
            continue
        entry = Entry(path, Path(path).name, named=True)
        try:
            yield entry._replace(size=os.stat(path).st_size)
        except OSError as error:
            yield entry._replace(problem=error.strerror)


def find_recordings(inputs: Sequence[str]) -> list[Entry]:
    """The files that were named, those in folders whose extension is one for audio or streams, and any problems."""
    return list({entry.path: entry for entry in walk(inputs) if _may_be_recording(entry)}.values())


def _may_be_recording(entry: Entry) -> bool:
    if entry.kind == "file" and (entry.named or entry.problem):
        return True
    return entry.kind in ("file", "dangling") and telling_suffix(entry.path) in RECORDING_SUFFIXES


def same_folder(one: str, other: str) -> bool:
    """Some network drives number every folder 0."""
    if not (os.path.isdir(one) and os.path.isdir(other)):
        return False
    return os.path.samefile(one, other) if os.stat(one).st_ino else os.path.realpath(one) == os.path.realpath(other)


class _Tree:
    """Folders are known by their real paths."""

    def __init__(self, path: str, out_dir: str | None) -> None:
        self._path, self._root = path, os.path.realpath(path)
        self._out_dir = out_dir if out_dir and os.path.isdir(out_dir) else None
        self._listed: dict[str, Entry] = {}
        self._access_of = cache(lambda folder: Access.of(os.stat(folder)))

    def entries(self, relative: str) -> Iterator[Entry]:
        top = Entry(self._path, relative, kind="folder", access=self._access_of(self._root))
        # Links to folders wait, so that a folder in the tree is listed in its own place.
        waiting, links = [(top, self._root)], deque[tuple[Entry, str]]()
        while waiting or links:
            entry, real = waiting.pop() if waiting else links.popleft()
            entry, children = self._enter(entry, real) if entry.kind == "folder" else (entry, [])
            if entry.kind in ("file", "folder") and self._was_kept_as_link(entry):
                entry, children = entry._replace(kind="file", problem=_KEPT_AS_LINK), []
            yield entry
            links.extend(child for child in children if _is_linked_folder(child[0]) and not entry.in_output)
            waiting.extend(child for child in reversed(children) if not _is_linked_folder(child[0]))

    def _enter(self, folder: Entry, real: str) -> tuple[Entry, list[tuple[Entry, str]]]:
        if (first := self._listed.get(real)) and not self._was_copied(folder):
            repeat = folder._replace(kind="repeat", first_place=first.relative, in_output=first.in_output)
            return repeat._replace(leaves_tree=False), []
        if self._out_dir and same_folder(folder.path, self._out_dir):
            folder = folder._replace(in_output=True)
        self._listed.setdefault(real, folder)
        try:
            names = sorted(os.listdir(folder.path))
        except OSError as error:
            return folder._replace(kind="file", problem=error.strerror), []
        return folder, [self._child(folder, real, name) for name in names]

    def _was_copied(self, repeat: Entry) -> bool:
        """Where the output already has a folder of its own for it, that is kept up."""
        mirror = self._out_dir and os.path.join(self._out_dir, repeat.relative)
        return bool(mirror and os.path.isdir(mirror) and not os.path.islink(mirror))

    def _was_kept_as_link(self, entry: Entry) -> bool:
        """Then its outputs would be written through that link, beside their sources."""
        if entry.barriers is None or not self._out_dir:
            return False
        mirror = os.path.join(self._out_dir, entry.relative)
        if not os.path.islink(mirror) or same_folder(os.path.dirname(mirror), os.path.dirname(entry.path)):
            return False
        return os.readlink(mirror) == os.readlink(entry.path)

    def _child(self, folder: Entry, real_folder: str, name: str) -> tuple[Entry, str]:
        path, real = os.path.join(folder.path, name), os.path.join(real_folder, name)
        entry = Entry(path, f"{folder.relative}/{name}".lstrip("/"), in_output=folder.in_output)
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", False):  # Windows has junctions too.
                status, real = os.stat(path), os.path.realpath(path)
                entry = entry._replace(barriers=self._barriers(real), leaves_tree=not _holds(self._root, real))
        except OSError as error:
            dangling = error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP) and os.path.islink(path)
            return entry._replace(kind="dangling" if dangling else "file", problem=error.strerror), real
        if stat.S_ISREG(status.st_mode):
            return entry._replace(size=status.st_size, access=Access.of(status)), real
        if not stat.S_ISDIR(status.st_mode):
            return entry._replace(problem="not a regular file"), real
        if entry.leaves_tree and real not in self._listed and (_holds(real, self._root) or _holds(real, real_folder)):
            return entry._replace(kind="above", leaves_tree=False), real
        return entry._replace(kind="folder", access=Access.of(status)), real

    def _barriers(self, real: str) -> frozenset[Access]:
        """Within the tree, its top and what is above that stand before every file alike, and do not count."""
        longer_than = len(self._root) if _holds(self._root, real) else 0
        return frozenset(self._access_of(each) for each in map(str, Path(real).parents) if len(each) > longer_than)


def _is_linked_folder(entry: Entry) -> bool:
    return entry.kind == "folder" and entry.barriers is not None


def _holds(folder: str, path: str) -> bool:
    return Path(path).is_relative_to(folder)
