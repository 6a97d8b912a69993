"""What the figures were measured on: the speech, the machine and the other programs."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks import libopus
from benchmarks.pages import Figures, table
from benchmarks.speech import Speech, checksum
from benchmarks.tools import shell

PEERS = "opusenc", "flac", "wavpack", "xz"
JUDGE_PACKAGES = "pesq", "zimtohrli", "visqol-python", "pystoi", "soxr"


def judge_versions() -> str:
    return ", ".join(f"{name} {version(name)}" for name in JUDGE_PACKAGES)


def _machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    name = found[1] if (found := re.search(r"model name\s*: (.*)", cpu)) else platform.machine()
    return f"{name}{' with AVX-512' * ('avx512f' in cpu)}, {os.cpu_count()} cores"


def conditions(speech: Speech, work: Path) -> Figures:
    rows = (
        (name, len(clips), f"{sum(len(clip.samples) / clip.rate for clip in clips):.0f}", f"`{checksum(clips)}`")
        for name, clips in speech.items()
    )
    yield "speech", table(("Set", "Files", "Seconds", "CRC-32 of the samples"), rows)
    peers = [shell(f"{name} --version", work).splitlines()[0] for name in PEERS]
    ffmpeg = " ".join(shell("ffmpeg -version", work).split()[:3])
    lines = f"Machine: {_machine()}", f"Peers: {', '.join([libopus.VERSION, *peers, ffmpeg])}"
    yield "programs", "\n".join(f"- {line}" for line in (*lines, f"Judges: {judge_versions()}"))
