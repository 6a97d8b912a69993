"""Writing decoded audio in a chosen container and sample format."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from rnnadpcm.audio import pcm, sphere, wav
from rnnadpcm.errors import SettingsError
from rnnadpcm.settings import Depth, Layout, Samples
from rnnadpcm.system.outputs import Output

_MOVE_BYTES = 1 << 22
_PLAIN_FORMATS = {"16": ("PCM_16",), "24": ("PCM_24",), "32": ("PCM_32", "PCM_24"), "float": ("FLOAT", "PCM_24")}
_PLAIN_FORMATS |= {"int32": _PLAIN_FORMATS["32"], "float32": ("FLOAT", "PCM_24"), "float64": ("DOUBLE", "PCM_24")}
_OTHER_BYTE = {"PCM_U8": "PCM_S8", "PCM_S8": "PCM_U8"}
_OWN_CONTAINERS = {
    "wav": wav.SAMPLE_FORMATS,
    "rf64": wav.SAMPLE_FORMATS,
    "sph": sphere.SAMPLE_FORMATS,
    "raw": tuple(pcm.FORMATS),
}


@dataclass(frozen=True)
class AudioFormat:
    container: str
    encoding: pcm.Encoding
    layout: Layout
    tags: Mapping[str, str]

    def __post_init__(self) -> None:
        if not holds(self.container, self.encoding.sample_format):
            raise SettingsError(f"{self.container} files cannot hold {self.encoding.sample_format} samples")
        if self.encoding.big_endian and self.container != "raw":
            raise SettingsError("only raw output can be made big-endian")

    def header(self, frames: int | None) -> bytes:
        """Of one of our own containers."""
        audio = self.layout.rate, self.layout.channels, self.encoding.sample_format
        if self.container == "raw":
            return b""
        if self.container == "sph":
            return sphere.pack_header(*audio, frames or 0, self.tags)
        return wav.pack_header(*audio, frames, self.tags, rf64=self.container == "rf64")


def holds(container: str, sample_format: str) -> bool:
    if container in _OWN_CONTAINERS:
        return sample_format in _OWN_CONTAINERS[container]
    from rnnadpcm.audio import sndfile

    return sample_format in pcm.FORMATS and sndfile.holds(container.upper(), sample_format)


def choose_encoding(container: str, depth: Depth, source_format: str, restore: bool) -> pcm.Encoding:
    """The source's own format if it is to be restored, else the depth's, or the nearest that the container holds."""
    wanted = (source_format, _OTHER_BYTE.get(source_format, source_format)) if restore else ()
    return pcm.Encoding(next(name for name in (*wanted, *_PLAIN_FORMATS[depth]) if holds(container, name)))


def write_audio(output: Output, form: AudioFormat, pieces: Iterable[Samples], frames: int | None) -> None:
    """Write all the pieces. `frames` is their total, where that is known beforehand."""
    if form.container in ("wav", "raw") or (form.container in _OWN_CONTAINERS and frames is not None):
        _write_own(output, form, pieces, frames)
        return
    with _rewritable(output) as file:
        if form.container in _OWN_CONTAINERS:
            _write_own(Output(file, rewritable=True), form, pieces, frames)
            return
        from rnnadpcm.audio import sndfile

        container, sample_format = form.container.upper(), form.encoding.sample_format
        with sndfile.write_audio(file, container, sample_format, form.layout, form.tags) as write:
            for piece in pieces:
                write(piece)


def _write_own(output: Output, form: AudioFormat, pieces: Iterable[Samples], frames: int | None) -> None:
    file, header, written = output.file, form.header(frames), 0
    # The header waits for the first samples: sox cannot tell a pipe's format from a short first read.
    unsent = header
    for piece in pieces:
        file.write(unsent + pcm.pack(piece, form.encoding))
        file.flush()
        unsent, written = b"", written + len(piece)
    file.write(unsent)
    odd_size = written * form.layout.channels * form.encoding.width % 2
    if odd_size and form.container in ("wav", "rf64") and (frames is not None or output.rewritable):
        file.write(b"\0")
    if frames is None and output.rewritable:
        _replace_header(file, len(header), form.header(written))


def _replace_header(file: IO[bytes], old_size: int, header: bytes) -> None:
    """The samples move up if the header has grown, as it does when WAV becomes RF64."""
    end = file.seek(0, os.SEEK_END)
    while len(header) > old_size < end:
        start = max(old_size, end - _MOVE_BYTES)
        file.seek(start)
        data = file.read(end - start)
        file.seek(start + len(header) - old_size)
        file.write(data)
        end = start
    file.seek(0)
    file.write(header)


@contextmanager
def _rewritable(output: Output) -> Iterator[IO[bytes]]:
    """A real file in which a header can be finished last. For a pipe it is temporary, and copied out at the end."""
    if output.rewritable:
        yield output.file
        return
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(file, output.file)
