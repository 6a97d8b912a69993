"""Fixtures for every test: speech, the command line, and streams of many small blocks."""

import functools
import io
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import rnnadpcm
from rnnadpcm.cli.program import program
from rnnadpcm.files.loading import load_audio
from rnnadpcm.runtime import loader
from rnnadpcm.runtime.building import declared_kernels

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
COMMAND = [sys.executable, "-m", "rnnadpcm"]
SMALL_BLOCK = 64

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Pipe(io.RawIOBase):
    """Bytes that cannot be sought, and come a few at a time."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def read(self, count):
        return self._data.read(min(count, 999))


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def run(*arguments, **options):
    """The command in a process of its own, for real pipes and limits."""
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, timeout=120, **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def read16(path):
    with Path(path).open("rb") as file:
        return soundfile.read(file.fileno(), dtype="int16", closefd=False)[0]


def contents(folder):
    """Every file under a folder, hidden ones too, with its bytes."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


@pytest.fixture(scope="session", autouse=True)
def every_kernel_that_ran_would_be_shipped():
    yield
    # The loops around a user's own predictor depend on the size of its state.
    missed = loader._loaded.keys() - declared_kernels()
    missed = {(kernel.name, kernel.predictor) for kernel in missed if ".predictors.own." not in kernel.predictor}
    assert not missed, "the build does not find these kernels: put them at the top level of a module"


@pytest.fixture(scope="session")
def speech():
    """Some seconds of 16-bit speech at 8 kHz, which start in the middle of a word."""
    samples = read16(SAMPLES / "asterisk_itcarlo_01.wav")
    samples = np.roll(samples, -int(np.abs(samples).argmax()))
    samples.flags.writeable = False
    return samples


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def talk(here, speech):
    """talk.wav, half a second of speech, and its samples."""
    soundfile.write("talk.wav", speech[:4001], 8000)
    return speech[:4001]


@pytest.fixture(params=["name", "pipe"])
def load(request, here):
    """Read bytes as audio, from a file and from a pipe."""

    def from_bytes(data, name="misnamed.raw"):
        Path(name).write_bytes(data)
        return load_audio(name if request.param == "name" else Pipe(data))

    return from_bytes


@pytest.fixture
def cli(here):
    """Run a command line in this process, and check its exit status."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def small_blocks():
    """Encode with blocks so short that a few hundred bytes hold several."""
    return functools.partial(rnnadpcm.encode, block_size=SMALL_BLOCK)
