"""Keeping the names in a tar straight while its members are renamed."""

import os
import posixpath
import sqlite3
import tarfile

from rnnadpcm.corpus.naming import source_name


class Renamings:
    """What each member so far was called in the output. On disk, since a tar may have millions."""

    def __init__(self) -> None:
        self._table = sqlite3.connect("")
        self._run("CREATE TABLE names (old BLOB PRIMARY KEY, new BLOB)")
        self._run("CREATE INDEX by_new ON names (new)")

    def close(self) -> None:
        self._table.close()

    def add(self, old: str, new: str) -> None:
        self._run("INSERT OR REPLACE INTO names VALUES (?, ?)", old, new)

    def is_taken(self, old: str, new: str) -> bool:
        """Whether a member of another name has become `new`. A tar may well hold one name twice."""
        return self._run("SELECT old FROM names WHERE old != ? AND new = ?", old, new) is not None

    def for_link(self, link: tarfile.TarInfo) -> tuple[str, str] | None:
        """The name and the destination of a link to an earlier member, which change as that member's name did."""
        way = link.linkname if link.islnk() else posixpath.join(posixpath.dirname(link.name), link.linkname)
        old, new = posixpath.normpath(way), self._run("SELECT new FROM names WHERE old = ?", way)
        if new is None:
            return None
        if new.startswith(old):
            return link.name + new[len(old) :], link.linkname + new[len(old) :]
        added = new.removeprefix(source_name(old))
        return source_name(link.name) + added, source_name(link.linkname) + added

    def _run(self, statement: str, *names: str) -> str | None:
        """The first name that it finds, if any."""
        try:
            row = self._table.execute(statement, [os.fsencode(posixpath.normpath(name)) for name in names]).fetchone()
        except sqlite3.Error as error:
            raise OSError(f"the temporary list of members: {error}") from error
        return row and os.fsdecode(row[0])
