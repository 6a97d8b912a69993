"""Reading and writing a tar as a stream, compressed or not, in flat memory."""

import bz2
import copy
import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Self, cast

from rnnadpcm.audio.signatures import suffix_of
from rnnadpcm.errors import FileError
from rnnadpcm.system.inputs import Input

_COPY_BYTES = 1 << 20
_GZIP_LEVEL = 6
"""That of the gzip program. Python's own default takes far longer, for nothing."""
_READERS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_WRITERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys((".gz", ".tgz"), lambda file: gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0)),
    ".bz2": lambda file: bz2.open(file, "wb"),  # noqa: SIM115
    ".xz": lambda file: lzma.open(file, "wb"),  # noqa: SIM115
}
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, OSError, ValueError)
_LARGEST_COMPRESSED_BLOCK = 1 << 20


def holds_tar(source: Input) -> bool:
    """Whether a tar's first header is here, perhaps compressed. The source is not moved."""
    try:
        decompress = _reader_for(source)
        opening = decompress(io.BytesIO(source.peek(_LARGEST_COMPRESSED_BLOCK))) if decompress else None
        block = opening.read(tarfile.BLOCKSIZE) if opening else source.peek(tarfile.BLOCKSIZE)
        tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
    except _DAMAGE:
        return False
    return True


def read_members(source: Input) -> Iterator[tuple[tarfile.TarInfo, Input | None]]:
    """Each member in order, with the content of a regular file, which can be read until the next is asked for."""
    decompress = _reader_for(source)
    with _damage_errors(source.name):
        file: Any = decompress(source) if decompress else source
        # Zeros are skipped, so that tars joined by cat are read whole and a decompressor reaches its checksum.
        tar = tarfile.TarFile.open(fileobj=file, mode="r|", tarinfo=_StrictInfo, ignore_zeros=True)
    end_of_members = 0
    while True:
        with _damage_errors(source.name):
            info = tar.next()
            tar.members.clear()  # type: ignore[attr-defined]
            if info is None:
                break
        end_of_members, name = tar.offset, f"{source.name}/{info.name}"
        content = tar.extractfile(info) if info.isreg() else None
        yield info, Input(cast(IO[bytes], _Content(content, source.name)), name) if content else None
    if tar.offset == end_of_members:
        raise FileError(f"{source.name}: the tar is cut short")


class TarWriter:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar

    def add(
        self, like: tarfile.TarInfo, name: str, *, link: str = "", content: IO[bytes] | None = None, size: int = 0
    ) -> None:
        """Add a member with the owner, permissions, time and attributes of another."""
        info = copy.copy(like)
        info.name, info.linkname, info.size = name, link, size
        if info.isreg():
            info.type = tarfile.REGTYPE
        outdated = ("path", "linkpath", "size", "hdrcharset", "GNU.sparse.")
        info.pax_headers = {key: text for key, text in like.pax_headers.items() if not key.startswith(outdated)}
        self._tar.addfile(info, content)
        self._tar.members.clear()  # type: ignore[attr-defined]


@contextmanager
def write_members(file: IO[bytes], name: str) -> Iterator[TarWriter]:
    """The name says how to compress. After a failure the tar gets no end, so that its reader notices."""
    sink = _Sink(file)
    with ExitStack() as stack:
        compress = _WRITERS.get(suffix_of(name))
        counted = _Sink(stack.enter_context(compress(sink))) if compress else sink
        tar = tarfile.TarFile(fileobj=cast(IO[bytes], counted), mode="w", copybufsize=_COPY_BYTES)
        try:
            yield TarWriter(tar)
        except BaseException:
            sink.discarding = True
            raise
        tar.close()


class _Sink:
    """Counts what is written, since a pipe cannot tell."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size, self.discarding = file, 0, False

    def write(self, data: bytes) -> int:
        if not self.discarding:
            self._file.write(data)
        self._size += len(data)
        return len(data)

    def tell(self) -> int:
        return self._size


class _Content:
    def __init__(self, file: IO[bytes], tar_name: str) -> None:
        self._file, self._tar_name = file, tar_name

    def read(self, count: int) -> bytes:
        with _damage_errors(self._tar_name):
            return self._file.read(count)


class _StrictInfo(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        """tarfile would take a damaged header for the end, and say nothing."""
        try:
            return super().fromtarfile(tar)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(f"{error} at byte {tar.offset:,}") from error


def _reader_for(source: Input) -> Callable[[Any], Any] | None:
    return next((reader for magic, reader in _READERS.items() if source.peek(len(magic)) == magic), None)


@contextmanager
def _damage_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except _DAMAGE as error:
        raise FileError(f"{name}: the tar is cut short or damaged: {error}") from error
