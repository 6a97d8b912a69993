"""Who may use a file, and giving a copy of it no more than that."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

# The only way to read it is to set it.
_UMASK = os.umask(0o077)
os.umask(_UMASK)

EVERYONE = 0o777


class Access(NamedTuple):
    """Permission bits, and the group that they speak of."""

    mode: int
    group: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Access":
        return cls(status.st_mode & EVERYONE, status.st_gid)

    def within(self, allowed: int) -> "Access":
        return Access(self.mode & allowed, self.group)

    def for_copy(self) -> "Access":
        return self.within(~_UMASK)

    def in_group(self, group: int) -> "Access":
        """The most that can be given under another group, whose members may or may not be in this one."""
        if group == self.group:
            return self
        shared = self.mode >> 3 & self.mode & stat.S_IRWXO
        return Access(self.mode & stat.S_IRWXU | shared << 3 | shared, group)

    def behind(self, folder: "Access") -> "Access":
        """What is left of it for those who must pass through a folder."""
        passage = folder.in_group(self.group).mode
        group, others = stat.S_IRWXG * bool(passage & stat.S_IXGRP), stat.S_IRWXO * bool(passage & stat.S_IXOTH)
        return self.within(stat.S_IRWXU | group | others)

    def shows_more_than(self, other: "Access") -> bool:
        return bool(self.mode & ~other.in_group(self.group).mode & (stat.S_IXGRP | stat.S_IXOTH))


def grant(file: int | str, access: Access) -> None:
    """Open up a new, private file or folder. It stays as it is on file systems that refuse, as CIFS and exFAT do."""
    if os.name != "posix":
        return
    status = os.stat(file)
    if status.st_gid != access.group:
        try:
            os.chown(file, -1, access.group)
        except OSError:
            access = access.in_group(status.st_gid)
    with suppress(OSError):
        os.chmod(file, access.mode | status.st_mode & (stat.S_IRWXU | stat.S_ISGID))


def restrict_to(file: int, sources: Iterable[str]) -> None:
    """Close a new, empty file to all who may not read every one of the regular files that it will be made from."""
    access = Access.of(os.fstat(file))
    for source in filter(os.path.isfile, sources):
        access = access.within(Access.of(os.stat(source)).in_group(access.group).mode)
    grant(file, access)
