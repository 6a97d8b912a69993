"""Running and timing commands, gathering speech, and printing tables."""

import os
import resource
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

BANDS = {"nb": 8000, "wb": 16000}
PYTHON = shlex.quote(sys.executable)
# An installed package has its bytecode cached.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


class Times(NamedTuple):
    cpu: float
    wall: float


def shell(command: str, folder: Path) -> str:
    done = subprocess.run(command, shell=True, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command}\n{done.stderr}")
    return done.stdout


def timed(command: str, folder: Path) -> Times:
    cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    shell(command, folder)
    return Times(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu, time.perf_counter() - wall)


def race(commands: dict[str, str], folder: Path, rounds: int) -> dict[str, Times]:
    """Each command's least times. They take turns, so that a busy spell on the machine falls on all alike."""
    times = np.min([[timed(command, folder) for command in commands.values()] for _ in range(rounds)], axis=0)
    return {name: Times(*pair) for name, pair in zip(commands, times, strict=True)}


def gather_speech(source: Path, work: Path) -> dict[str, list[Path]]:
    """Copy the mono speech at 8 and 16 kHz, as WAV, into the folders nb and wb."""
    bands: dict[str, list[Path]] = {}
    for path in sorted(path for path in source.rglob("*") if path.suffix.lower() in (".wav", ".flac")):
        samples, rate = soundfile.read(path, dtype="int16")
        for band in (band for band in BANDS if BANDS[band] == rate and samples.ndim == 1):
            files = bands.setdefault(band, [])
            files.append(work / band / f"{len(files):04}.wav")
            files[-1].parent.mkdir(exist_ok=True)
            soundfile.write(files[-1], samples, rate)
    if not bands:
        sys.exit(f"{source}: no mono WAV or FLAC files at 8 or 16 kHz")
    return bands


def joined(files: Sequence[Path], seconds: float) -> np.ndarray:
    """The files end to end, repeated or cut to this length."""
    samples = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in files])
    return np.resize(samples, (round(seconds * soundfile.info(files[0]).samplerate), *samples.shape[1:]))


def write_whole_and_cut(samples: np.ndarray, rate: int, file: Path, folder: Path, piece_seconds: int) -> None:
    """The same audio as one file, and as a folder of short ones."""
    soundfile.write(file, samples, rate)
    folder.mkdir()
    for number, piece in enumerate(samples.reshape(-1, piece_seconds * rate)):
        soundfile.write(folder / f"{number}.wav", piece, rate)


def print_table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(heads)} |\n|---|{'--:|' * (len(heads) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
