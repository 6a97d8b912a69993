"""Keeping the names in a tar straight while its members are renamed."""

import os
import posixpath
import sqlite3
import tarfile

from rnnadpcm.corpus.naming import source_name
from rnnadpcm.errors import FileError


class Renamings:
    """What each member so far was called in the output. On disk, since a tar may have millions."""

    def __init__(self) -> None:
        self._table = sqlite3.connect("")
        self._table.execute("CREATE TABLE names (old BLOB PRIMARY KEY, new BLOB UNIQUE)")

    def close(self) -> None:
        self._table.close()

    def add(self, old: str, new: str, shown: str) -> None:
        """A tar may hold one name twice, but two names must not become one."""
        try:
            self._table.execute(
                "INSERT INTO names VALUES (?1, ?2) ON CONFLICT (old) DO UPDATE SET new = ?2", (_key(old), _key(new))
            )
        except sqlite3.IntegrityError:
            raise FileError(f"{shown}: its output {new} is also that of an earlier member") from None
        except sqlite3.Error as error:
            raise OSError(f"the temporary list of members: {error}") from error

    def for_link(self, link: tarfile.TarInfo) -> tuple[str, str] | None:
        """The name and the destination of a link to an earlier member, which change as that member's name did."""
        way = link.linkname if link.islnk() else posixpath.join(posixpath.dirname(link.name), link.linkname)
        row = self._table.execute("SELECT new FROM names WHERE old = ?", (_key(way),)).fetchone()
        if row is None:
            return None
        old, new = posixpath.normpath(way), os.fsdecode(row[0])
        if new.startswith(old):
            return link.name + new[len(old) :], link.linkname + new[len(old) :]
        added = new.removeprefix(source_name(old))
        return source_name(link.name) + added, source_name(link.linkname) + added


def _key(name: str) -> bytes:
    return os.fsencode(posixpath.normpath(name))
