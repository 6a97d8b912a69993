"""Writing decoded audio in a chosen container and sample format."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple

from rnnadpcm.audio.containers import aiff, au, caf, sphere, wav
from rnnadpcm.audio.containers.header import Shape
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.errors import SettingsError
from rnnadpcm.format import pcm
from rnnadpcm.settings import Depth, Layout, Samples
from rnnadpcm.system.inputs import Input
from rnnadpcm.system.outputs import Output

_MOVE_BYTES = 1 << 22
_PLAIN_FORMATS = {"16": ("PCM_16",), "24": ("PCM_24",), "32": ("PCM_32", "PCM_24"), "float": ("FLOAT", "PCM_24")}
_PLAIN_FORMATS |= {"int32": _PLAIN_FORMATS["32"], "float32": ("FLOAT", "PCM_24"), "float64": ("DOUBLE", "PCM_24")}
_OTHER_BYTE = {"PCM_U8": "PCM_S8", "PCM_S8": "PCM_U8"}
_FLAC_FORMATS = ("PCM_S8", "PCM_16", "PCM_24")


class _Container(NamedTuple):
    sample_formats: tuple[str, ...]
    pack_header: Callable[[Shape, int | None, Metadata], bytes]
    """Takes out of the metadata what it has written."""
    big_endian: bool = False
    padded: bool = False
    """To an even size."""
    needs_length: bool = True
    pack_trailer: Callable[[Metadata], bytes] | None = None


_CONTAINERS = {
    "wav": _Container(
        wav.SAMPLE_FORMATS, wav.pack_header, padded=True, needs_length=False, pack_trailer=wav.pack_trailer
    ),
    "rf64": _Container(
        wav.SAMPLE_FORMATS, partial(wav.pack_header, rf64=True), padded=True, pack_trailer=wav.pack_trailer
    ),
    "w64": _Container(wav.SAMPLE_FORMATS, wav.pack_wave64_header),
    "sph": _Container(sphere.SAMPLE_FORMATS, sphere.pack_header),
    "aiff": _Container(aiff.SAMPLE_FORMATS, aiff.pack_header, big_endian=True, padded=True),
    "au": _Container(au.SAMPLE_FORMATS, au.pack_header, big_endian=True),
    "caf": _Container(caf.SAMPLE_FORMATS, caf.pack_header, big_endian=True),
    "raw": _Container(tuple(pcm.FORMATS), lambda *_: b"", needs_length=False),
}


@dataclass(frozen=True)
class AudioFormat:
    container: str
    encoding: pcm.Encoding
    layout: Layout

    def __post_init__(self) -> None:
        if not holds(self.container, self.encoding.sample_format):
            raise SettingsError(f"{self.container} files cannot hold {self.encoding.sample_format} samples")
        if self.encoding.big_endian and self.container != "raw":
            raise SettingsError("only raw output can be made big-endian")

    @property
    def shape(self) -> Shape:
        return Shape(self.layout.rate, self.layout.channels, self.encoding.sample_format)


def holds(container: str, sample_format: str) -> bool:
    return sample_format in (_FLAC_FORMATS if container == "flac" else _CONTAINERS[container].sample_formats)


def choose_encoding(container: str, depth: Depth, source_format: str, restore: bool) -> pcm.Encoding:
    """The source's own format if it is to be restored, else the depth's, or the nearest that the container holds."""
    wanted = (source_format, _OTHER_BYTE.get(source_format, source_format)) if restore else ()
    return pcm.Encoding(next(name for name in (*wanted, *_PLAIN_FORMATS[depth]) if holds(container, name)))


def write_audio(
    output: Output,
    form: AudioFormat,
    pieces: Iterable[Samples],
    frames: int | None,
    describe: Callable[[], Metadata] = Metadata,
) -> Metadata:
    """Write all the pieces, and return the metadata that found no place. `frames` is their total, if it is known.

    `describe` makes a new copy of the metadata. It is asked again at the end, when a piped stream has shown it all.
    """
    if form.container == "flac":
        from rnnadpcm.audio.compressed import flac

        with _rewritable(output) as file:
            flac.write(file, form.shape, pieces)
            metadata = describe()
            if metadata.tags or metadata.extras:
                _replace_header(file, *flac.header_with(Lookahead(Input(file, "")), metadata))
        return metadata
    if frames is None and _CONTAINERS[form.container].needs_length:
        with _rewritable(output) as file:
            return _write_uncompressed(Output(file, rewritable=True), form, pieces, frames, describe)
    return _write_uncompressed(output, form, pieces, frames, describe)


def _write_uncompressed(
    output: Output, form: AudioFormat, pieces: Iterable[Samples], frames: int | None, describe: Callable[[], Metadata]
) -> Metadata:
    file, container, shape, written = output.file, _CONTAINERS[form.container], form.shape, 0
    encoding = pcm.Encoding(shape.sample_format, container.big_endian or form.encoding.big_endian)
    early, left = describe(), describe()
    # The header waits for the first samples: sox cannot tell a pipe's format from a short first read.
    unsent = header = container.pack_header(shape, frames, left)
    for piece in pieces:
        file.write(unsent + pcm.pack(piece, encoding))
        file.flush()
        unsent, written = b"", written + len(piece)
    file.write(unsent)
    final = describe()
    if output.rewritable and (frames is None or final != early):
        left = final
        _replace_header(file, len(header), container.pack_header(shape, written, left))
        file.seek(0, os.SEEK_END)
    if frames is not None or output.rewritable:
        file.write(bytes(written * shape.frame_bytes % 2 if container.padded else 0))
        file.write(container.pack_trailer(left) if container.pack_trailer else b"")
    if not output.rewritable:
        left.tags |= {key: text for key, text in final.tags.items() if early.tags.get(key) != text}
        left.extras += final.extras[len(early.extras) :]
        left.unread |= final.unread
    return left


def _replace_header(file: IO[bytes], old_size: int, header: bytes) -> None:
    """The samples move if the header's size has changed, as it does when WAV becomes RF64."""
    end, shift = file.seek(0, os.SEEK_END), len(header) - old_size
    starts = range(old_size, end if shift else 0, _MOVE_BYTES)
    for start in reversed(starts) if shift > 0 else starts:
        file.seek(start)
        data = file.read(min(_MOVE_BYTES, end - start))
        file.seek(start + shift)
        file.write(data)
    file.truncate(end + shift)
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
