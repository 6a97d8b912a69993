"""How long a user waits: on two cores, with tars, for short files, and on first use."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import soundfile

from benchmarks.pages import Figures, table
from benchmarks.speech import NARROW, Speech, joined, write_whole_and_cut
from benchmarks.speed import LONG_SECONDS, PIECE_SECONDS
from benchmarks.tools import PYTHON, race, shell, timed
from rnnadpcm.runtime.bitcode import BUILT
from rnnadpcm.runtime.building import build
from rnnadpcm.runtime.sources import PACKAGE

JOBS = {
    "encode one file": "encode -f long.wav long.rna",
    "decode one file": "decode -f long.rna back.wav",
    "encode a tree": "encode -f tree coded",
    "decode a tree": "decode -f coded back",
    "encode a tar": "encode -f tree.tar coded.tar",
    "decode a tar": "decode -f coded.tar back.tar",
}
SHORT = {"encode": "rnnadpcm encode -f short.wav short.rna", "decode": "rnnadpcm decode -f short.rna back.wav"}
IMPORTS = "import numpy, soundfile, click"
SHORT_ROUNDS = 10


def cores(speech: Speech, work: Path) -> Figures:
    write_whole_and_cut(*joined(speech[NARROW], LONG_SECONDS), work, PIECE_SECONDS)
    shell("tar -cf tree.tar tree", work)
    rows = []
    for task, command in JOBS.items():
        one, two = (times.wall for times in race({j: f"rnnadpcm {command} -j{j}" for j in "12"}, work).values())
        rows.append([task, f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}"])
    yield "cores", table(("Task", "One core", "Two cores", "Times as fast"), rows)


def _start_up_times(speech: Speech, work: Path) -> Iterator[tuple[str, float]]:
    yield f"Python, to `{IMPORTS}`", race({"": f"{PYTHON} -c '{IMPORTS}'"}, work, SHORT_ROUNDS)[""].wall
    for seconds in 8, 1:
        soundfile.write(work / "short.wav", *joined(speech[NARROW], seconds))
        yield from ((f"{verb} {seconds} s", times.wall) for verb, times in race(SHORT, work, SHORT_ROUNDS).items())
    # As a wheel has it: an editable install would wait for Numba.
    built = shutil.copytree(PACKAGE, work / "installed" / PACKAGE.name) / BUILT.relative_to(PACKAGE)
    built.mkdir(exist_ok=True)
    build(built)
    shell(f"{PYTHON} -m compileall -q installed", work)
    for verb, command in SHORT.items():
        cold = timed(f"PYTHONPATH=installed RNNADPCM_CACHE={verb}-cache {command}", work)
        yield f"the first {verb} on a machine", cold.wall


def start_up(speech: Speech, work: Path) -> Figures:
    rows = ((task, f"{1000 * seconds:,.0f} ms") for task, seconds in _start_up_times(speech, work))
    yield "start-up", table(("Task", "Time"), rows)
