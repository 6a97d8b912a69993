"""Running and timing commands."""

import os
import resource
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

PYTHON = shlex.quote(sys.executable)
# An installed package has its bytecode cached.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
OPUS_KBPS = {"8 kHz": 12, "16 kHz": 24, "48 kHz": 27, "Calls": 13}
"""What Opus is given when it is timed: about what our default takes."""


class Times(NamedTuple):
    cpu: float
    wall: float


def shell(command: str, folder: Path) -> str:
    done = subprocess.run(command, shell=True, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command}\n{done.stderr}")
    return done.stdout


def timed(command: str, folder: Path) -> Times:
    cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    shell(command, folder)
    return Times(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu, time.perf_counter() - wall)


def race(commands: dict[str, str], folder: Path, rounds: int = 2) -> dict[str, Times]:
    """Each command's least times. They take turns, so that a busy spell on the machine falls on all alike."""
    times = np.min([[timed(command, folder) for command in commands.values()] for _ in range(rounds)], axis=0)
    return {name: Times(*pair) for name, pair in zip(commands, times, strict=True)}


def folder_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
