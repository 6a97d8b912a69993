"""The examples of the README and the manual."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
import soundfile
from conftest import ROOT


def examples(page, languages):
    return re.findall(rf"(?ms)^```({languages})\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"))


RUN_ELSEWHERE = {"live.md", "own-predictor.md", "paper.md"}
"""These pages need a second process, a compiler or minutes, and have tests of their own."""
PAGES = ["../README.md", *sorted({path.name for path in (ROOT / "docs").glob("*.md")} - RUN_ELSEWHERE)]
EXAMPLES = {page: examples(page, "sh|python") for page in PAGES}


def missing_tools(code):
    programs = re.findall(r"\b(sox|ffmpeg|ffprobe|flac|parallel|tar) ", code)
    modules = re.findall(r"(?m)^(?:import|from) (\w+)", code)
    return [name for name in programs if not shutil.which(name)] + [name for name in modules if not find_spec(name)]


class Session:
    """A reader who works through one page. Examples use the files that earlier ones made."""

    def __init__(self, page, folder, speech):
        self._waiting, self._folder, self._results = iter(EXAMPLES[page]), folder, []
        (folder / "corpus/s1").mkdir(parents=True)
        for name in "talk.wav", "corpus/s1/talk.wav", "corpus/s1/other.flac":
            soundfile.write(folder / name, speech[:12000], 8000)

    def result(self, number):
        while len(self._results) <= number:
            self._results.append(self._run(*next(self._waiting)))
        return self._results[number]

    def _run(self, language, code):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "SLURM_ARRAY_TASK_ID": "0", "PARALLEL_HOME": str(self._folder)}
        (self._folder / "example").write_text(code)
        command = ["bash", "-eo", "pipefail", "example"] if language == "sh" else [sys.executable, "example"]
        return subprocess.run(command, cwd=self._folder, env=environment, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def session_of(tmp_path_factory, speech):
    return cache(lambda page: Session(page, tmp_path_factory.mktemp("manual"), speech))


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(("page", "number"), [(page, n) for page in PAGES for n in range(len(EXAMPLES[page]))])
def test_an_example_runs(session_of, page, number):
    _, code = EXAMPLES[page][number]
    if missing := missing_tools(code):
        pytest.skip(f"needs {' and '.join(sorted(set(missing)))}")
    result = session_of(page).result(number)
    assert result.returncode == 0, f"{code}\n{result.stderr}"
    assert "error:" not in result.stderr


@pytest.mark.parametrize("page", ["usage.md", "corpora.md", "python.md", "compare.md", "../README.md"])
def test_the_examples_are_found(page):
    assert len(EXAMPLES[page]) >= 3
