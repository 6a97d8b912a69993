"""How a job on one file is run, and what it reports."""

from dataclasses import dataclass
from typing import Literal

from rnnadpcm.audio.signatures import AUDIO_SUFFIXES, suffix_of
from rnnadpcm.errors import Error, FileError
from rnnadpcm.format.container.header import is_suffix
from rnnadpcm.system.inputs import File, name_of, open_input
from rnnadpcm.system.outputs import open_output
from rnnadpcm.system.threads import Progress

Status = Literal["encoded", "decoded", "ok", "copied", "skipped", "failed"]


@dataclass(frozen=True)
class Report:
    """What became of one file."""

    file: str
    output: str | None
    status: Status
    seconds: float = 0.0
    stream_bytes: int = 0
    lossless: bool = False
    signal_energy: float = 0.0
    noise_energy: float = 0.0
    warnings: tuple[str, ...] = ()
    error: Error | None = None
    left_out: tuple[str, ...] = ()
    """The names of the metadata that the output cannot hold."""
    stored: bool = False
    """Whether the stream holds its source as it is, uncoded."""
    source_bytes: int = 0
    """The size of what was encoded."""
    samples_only: bool = False
    """Whether a lossless stream that was found finished cannot give back its source's bytes."""
    excerpt: bool = False
    """Whether `seconds` may be only a part of what `stream_bytes` hold."""


@dataclass(frozen=True)
class Running:
    """How to go about a job. None of it changes the bytes."""

    overwrite: bool = False
    threads: int | None = None
    progress: Progress | None = None
    """In seconds of audio."""


def kept_suffix(name: str) -> str:
    """What a stream remembers of its source's name."""
    suffix = suffix_of(name)
    return suffix if is_suffix(suffix) else ""


def refuse_audio_name(target: File) -> None:
    """`encode a.wav b.wav` is more likely two inputs than a wish to replace a recording with a stream."""
    if suffix_of(name_of(target)) in AUDIO_SUFFIXES:
        raise FileError(f"{name_of(target)}: a stream may not have an audio extension", remedy="several inputs")


def copy_file(file: File, target: File, running: Running) -> Report:
    with open_input(file) as source, open_output(target, overwrite=running.overwrite, source=source) as output:
        output.file.writelines(source.pieces())
    return Report(source.name, name_of(target), "copied")
