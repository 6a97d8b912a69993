"""What an output is called: a.flac becomes a.flac.rna, and comes back as a.flac."""

import os
import re

from rnnadpcm.audio.signatures import CONTAINERS, STREAM_SUFFIX, has_audio_signature, holds_stream, suffix_of
from rnnadpcm.system.inputs import Input

_MAY_BE_TAR = re.compile(rb"(?s)\x1f\x8b|BZh|\xfd7zXZ|.{257}ustar")
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def encoded_name(name: str) -> str:
    return name + STREAM_SUFFIX


def source_name(name: str) -> str:
    """A stream's name without its extension, unless that would leave the name of a folder."""
    stem = name[: -len(STREAM_SUFFIX)]
    return stem if suffix_of(name) == STREAM_SUFFIX and _last_part(stem) not in ("", os.curdir, os.pardir) else name


def decoded_name(name: str, container: str | None) -> str:
    """An extension is added, never changed, so that a.wav and a.flac stay apart."""
    name = source_name(name)
    own_container = CONTAINERS.get(suffix_of(name))
    return name if own_container and container in (None, own_container) else f"{name}.{container or 'wav'}"


def telling_suffix(name: str) -> str:
    """The extension that says what a file is. The ._a.wav of metadata that macOS leaves beside a.wav has none."""
    return "" if _last_part(name).startswith("._") else suffix_of(name)


def is_tar_name(name: str) -> bool:
    return name.lower().endswith(_TAR_SUFFIXES)


def is_tar(source: Input) -> bool:
    """By its first header. One that is empty or very old has none to tell it by, and needs the extension."""
    if is_tar_name(source.name):
        return True
    if holds_stream(source) or has_audio_signature(source.peek(12)) or not _MAY_BE_TAR.match(source.peek(262)):
        return False
    from rnnadpcm.corpus.tar_files import holds_tar

    return holds_tar(source)


def _last_part(name: str) -> str:
    return os.path.split(name)[1]
