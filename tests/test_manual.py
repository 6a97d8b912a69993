"""The examples of the README and the manual."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import ROOT

import rnnadpcm


def examples(page, languages):
    return re.findall(rf"(?ms)^```({languages})\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"))


RUN_ELSEWHERE = {"live.md", "own-predictor.md"}
"""The Python on these pages needs a second process or a compiler, and has tests of its own."""
PAGES = ["../README.md", "../CHANGELOG.md", *sorted(path.name for path in (ROOT / "docs").glob("*.md"))]
EXAMPLES = {page: examples(page, "sh" if page in RUN_ELSEWHERE else "sh|python") for page in PAGES}
TASK_PAGES = [
    *("usage.md", "audio-files.md", "lossless.md", "metadata.md", "corpora.md", "loaders.md"),
    *("live.md", "python.md", "compare.md", "training.md", "design.md", "../README.md"),
]


def missing_tools(code):
    programs = re.findall(r"\b(sox|ffmpeg|ffprobe|flac|parallel|tar|md5sum) ", code)
    modules = re.findall(r"(?m)^(?:import|from) (\w+)", code)
    if ".m4a" in code:
        programs, modules = [*programs, "ffmpeg"], [*modules, "av"]
    return [name for name in programs if not shutil.which(name)] + [name for name in modules if not find_spec(name)]


class Session:
    """A reader who works through one page. Examples use the files that earlier ones made."""

    def __init__(self, page, folder, speech):
        self._waiting, self._folder, self._results = iter(EXAMPLES[page]), folder, []
        (folder / "corpus/s1").mkdir(parents=True)
        for name in "talk.wav", "corpus/s1/talk.wav", "corpus/s1/other.flac":
            soundfile.write(folder / name, speech[:12000], 8000)
        (folder / "corpus/s1/talk.txt").write_text("A transcript")
        full_band = np.repeat(speech[:10000], 6)
        soundfile.write(folder / "field.wav", np.stack([full_band, full_band[::-1]], axis=1), 48000, "PCM_24")
        if shutil.which("ffmpeg"):
            subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", "talk.wav", "memo.m4a"], cwd=folder, check=True)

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


@pytest.mark.parametrize("page", TASK_PAGES)
def test_the_examples_are_found(page):
    assert EXAMPLES[page]


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    path = (ROOT / "docs" / page).resolve()
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", path.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = path.parent / name if name else path
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_the_readme_dataset_takes_a_clip_shorter_than_its_crops(tmp_path, speech):
    (code,) = [code for language, code in EXAMPLES["../README.md"] if language == "python"]
    if missing := missing_tools(code):
        pytest.skip(f"needs {' and '.join(missing)}")
    rnnadpcm.write(tmp_path / "short.rna", speech[:4000], 8000)
    exec(code, names := {"__name__": "readme"})
    crop = names["Crops"](tmp_path)[0]
    assert crop.shape == (16000,) and crop[:8000].any() and not crop[8000:].any()
