"""The speech that is measured, sorted into sets by sample rate and channels."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.judges import Clip, Pcm, load

SETS = {
    "8 kHz": ((8000,), 1),
    "16 kHz": ((16000,), 1),
    "22 to 24 kHz": ((22050, 24000), 1),
    "48 kHz": ((48000,), 1),
    "Calls": ((8000,), 2),
}
"""The sample rates and the channels of each set's files."""
NARROW, WIDE = MAIN_SETS = "8 kHz", "16 kHz"
"""Every run needs these."""
Speech = dict[str, list[Clip]]


def gather(folder: Path) -> Speech:
    """Without the sets that the folder lacks."""
    clips = load(folder)
    sets = {
        name: [clip for clip in clips if clip.rate in rates and clip.samples.shape[1] == channels]
        for name, (rates, channels) in SETS.items()
    }
    return {name: own for name, own in sets.items() if own}


def channel_seconds(clips: Sequence[Clip]) -> float:
    return sum(clip.samples.size / clip.rate for clip in clips)


def checksum(clips: Sequence[Clip]) -> str:
    return f"{zlib.crc32(b''.join(clip.samples.tobytes() for clip in clips)):08x}"


def joined(clips: Sequence[Clip], seconds: float) -> tuple[Pcm, int]:
    """The clips end to end, repeated or cut to this length, and their rate. One channel comes as a vector."""
    samples, rate = np.concatenate([clip.samples for clip in clips]), clips[0].rate
    return np.resize(samples, (round(seconds * rate), samples.shape[1])).squeeze(), rate


def write_each(clips: Sequence[Clip], folder: Path, subtype: str = "PCM_16") -> list[Path]:
    folder.mkdir(parents=True)
    paths = [folder / f"{number}.wav" for number in range(len(clips))]
    for path, clip in zip(paths, clips, strict=True):
        soundfile.write(path, clip.samples, clip.rate, subtype)
    return paths


def write_whole_and_cut(samples: Pcm, rate: int, work: Path, piece_seconds: int) -> None:
    """The same audio as `long.wav`, and as short files in `tree`."""
    soundfile.write(work / "long.wav", samples, rate)
    pieces = np.split(samples, len(samples) // (piece_seconds * rate))
    write_each([Clip("", piece, rate) for piece in pieces], work / "tree")
