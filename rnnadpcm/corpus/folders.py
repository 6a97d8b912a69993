"""The folders of an output tree, which show no more than those that they mirror."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rnnadpcm.corpus.walk import Entry
from rnnadpcm.errors import FileError
from rnnadpcm.system.access import EVERYONE, Access, grant
from rnnadpcm.system.inputs import file_errors
from rnnadpcm.system.syncing import sync_folders


class Folder(NamedTuple):
    path: str
    access: Access | None
    """None for one that mirrors nothing."""


class Mirror:
    """Where the entries of a walk go, and who may use them there. Each folder is added before its contents."""

    def __init__(self, out_dir: str) -> None:
        self._out_dir = out_dir
        self._folders = {"": Folder(out_dir, None)}
        self._barriers: dict[str, frozenset[Access]] = {}

    def path_of(self, relative: str) -> str:
        return f"{self._out_dir.rstrip('/')}/{relative}" if relative else self._out_dir

    def add_folder(self, entry: Entry) -> None:
        assert entry.access
        path, barriers = self.path_of(entry.relative), self._before(entry)
        self._folders[entry.relative] = Folder(path, entry.access.for_copy().within(self.allowed(entry)))
        # One that exists is the user's, and stays as it is. If it lets more people in, its files must not.
        with suppress(OSError):
            if Access.of(Path(path).stat()).shows_more_than(entry.access):
                barriers |= {entry.access}
        self._barriers[entry.relative] = barriers

    def allowed(self, entry: Entry) -> int:
        """The permissions that an entry's output may take from it."""
        if entry.access is None:
            return EVERYONE
        access = Access(EVERYONE, entry.access.group)
        for barrier in self._before(entry):
            access = access.behind(barrier)
        return access.mode

    def folders(self, wanted: Iterable[str]) -> list[Folder]:
        """These, and all above them, each before its contents."""
        needed = set()
        for relative in wanted:
            while relative not in needed:
                needed.add(relative)
                relative = parent_of(relative)
        return [folder for relative, folder in self._folders.items() if relative in needed]

    def _before(self, entry: Entry) -> frozenset[Access]:
        inherited = self._barriers.get(parent_of(entry.relative), frozenset())
        return inherited | entry.barriers if entry.barriers else inherited


def parent_of(relative: str) -> str:
    return relative.rpartition("/")[0]


def make_folders(folders: Iterable[Folder]) -> None:
    """The first is the top, which must be made. Any other that cannot be shows in the failure of its contents."""
    changed: set[str] = set()
    for number, (path, access) in enumerate(folders):
        try:
            with file_errors(path):
                if number == 0:
                    changed.update(str(each.parent) for each in Path(path).parents if not each.exists())
                    Path(path).parent.mkdir(parents=True, exist_ok=True)
                if _make(path, access):
                    changed.add(str(Path(path).parent))
        except FileError:
            if number == 0:
                raise
    for error in sync_folders(changed).values():
        raise error


def _make(path: str, access: Access | None) -> bool:
    try:
        # Windows would take 0o700 for good.
        Path(path).mkdir(0o700 if access and os.name == "posix" else EVERYONE)
    except OSError:
        if Path(path).is_dir():
            return False
        raise
    if access:
        grant(path, access)
    return True
