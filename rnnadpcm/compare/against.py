"""Finding what another codec made of each original."""

from collections import defaultdict
from pathlib import Path

from rnnadpcm.audio.signatures import RECORDING_SUFFIXES, suffix_of
from rnnadpcm.compare.recording import Recording
from rnnadpcm.corpus.naming import encoded_name
from rnnadpcm.corpus.walk import Entry, find_recordings
from rnnadpcm.errors import AudioError, FileError


def _stem(name: str) -> str:
    """The name without its extensions for audio and streams: a.flac.rna and a.flac.wav are both a."""
    while (suffix := suffix_of(name)) in RECORDING_SUFFIXES:
        name = name[: -len(suffix)]
    return name


class Rival:
    """A file, or a tree whose names match the originals' but for their extensions."""

    def __init__(self, path: str) -> None:
        self.path, self.is_tree = path, Path(path).is_dir()
        self._by_stem: dict[str, list[Entry]] = defaultdict(list)
        for entry in find_recordings([path]):
            if entry.problem and entry.path == path:
                raise FileError(f"{path}: {entry.problem}")
            self._by_stem[_stem(entry.relative)].append(entry)

    def match(self, original: Entry) -> str:
        if not self.is_tree:
            return self.path
        found = self._by_stem.get(_stem(original.relative), [])
        found = [entry for entry in found if Path(entry.path).resolve() != Path(original.path).resolve()]
        # Where a.wav and a.flac are both originals, each has the match that keeps its whole name.
        whole = [entry for entry in found if entry.relative in (original.relative, encoded_name(original.relative))]
        found = whole or found
        if len(found) != 1:
            names = " and ".join(entry.path for entry in found)
            raise FileError(f"{original.path}: " + (f"{names} both match it" if found else f"no match in {self.path}"))
        return found[0].path


def check_alike(original: Recording, copy: Recording, name: str) -> None:
    """Nothing is trimmed, resampled or mixed to make two recordings comparable."""
    for what, theirs, ours in (
        ("sample rate", copy.rate, original.rate),
        ("channel count", copy.channels, original.channels),
        ("length in frames", copy.frames, original.frames),
    ):
        if theirs != ours:
            raise AudioError(f"{name}: its {what} is {theirs}, and the original's is {ours}")
