"""Peak memory on small and on very large input."""

import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.judges import Clip
from benchmarks.pages import Figures, table
from benchmarks.speech import NARROW, Speech, joined
from benchmarks.tools import shell

MIB, GIB = 1 << 20, 1 << 30
SPEECH_SECONDS, SPEECH_EVERY_BYTES = 5, 128 * MIB


def _speech(minutes: int, clips: list[Clip], path: Path) -> None:
    soundfile.write(path, *joined(clips, 60 * minutes))


def _mostly_silent_rf64(size: int, clips: list[Clip], path: Path) -> None:
    """A sparse file, which takes little disk and little of the predictor's time."""
    samples, rate = joined(clips, SPEECH_SECONDS)
    rest = struct.pack("<4sIHHIIHH4si", b"fmt ", 16, 1, 1, rate, 2 * rate, 2, 16, b"data", -1)
    sizes = struct.pack("<4sIQQQI", b"ds64", 28, 40 + len(rest) + size, size, size // 2, 0)
    with path.open("wb") as file:
        start = file.write(struct.pack("<4si4s", b"RF64", -1, b"WAVE") + sizes + rest)
        for place in range(start, start + size, SPEECH_EVERY_BYTES):
            file.seek(place)
            file.write(samples.tobytes())
        file.truncate(start + size)


def _large_chunk(size: int, clips: list[Clip], path: Path) -> None:
    soundfile.write(path, *joined(clips, SPEECH_SECONDS))
    body = path.read_bytes()[8:] + struct.pack("<4sI", b"nois", size) + np.random.default_rng(0).bytes(size)
    path.write_bytes(struct.pack("<4sI", b"RIFF", len(body)) + body)


def _many_channels(clips: list[Clip], path: Path) -> None:
    soundfile.write(path, np.tile(np.resize(clips[0].samples, (768000 // 2, 1)), 256), 768000)


CASES: tuple[tuple[str, Callable[[list[Clip], Path], None], str], ...] = (
    ("Speech, one minute", partial(_speech, 1), ""),
    ("Speech, one hour", partial(_speech, 60), ""),
    ("Speech, one minute", partial(_speech, 1), "--latency 20"),
    ("Speech, 20 minutes", partial(_speech, 20), "--latency 20"),
    ("RF64 of 4 GiB", partial(_mostly_silent_rf64, 4 * GIB), "--lossless"),
    ("WAV with a chunk of 100 MiB", partial(_large_chunk, 100 * MIB), "--lossless"),
    ("Half a second of 256 equal channels at 768 kHz", _many_channels, ""),
)
PEAK = "env time -f %M -a -o peaks"
"""GNU time adds a line with the command's peak memory in KiB."""


def _row(clips: list[Clip], work: Path, number: int) -> list[str]:
    (name, write, options), folder = CASES[number], work / str(number)
    folder.mkdir()
    write(clips, folder / "in.wav")
    shell(f"{PEAK} rnnadpcm encode -j1 {options} in.wav out.rna", folder)
    ending = "--format original | cmp - in.wav" if options == "--lossless" else "> /dev/null"
    shell(f"{PEAK} rnnadpcm decode -j1 out.rna - {ending}", folder)
    peaks = (f"{int(kib) / 1024:.0f} MiB" for kib in (folder / "peaks").read_text().split())
    return [name, f"`{options}`" if options else "default", *peaks]


def memory(speech: Speech, work: Path) -> Figures:
    with ThreadPoolExecutor() as pool:
        rows = pool.map(partial(_row, speech[NARROW], work), range(len(CASES)))
        yield "memory", table(("Source", "Mode", "Encode", "Decode"), rows)
