"""The kernel loader, when its cache or its compiler fails it. Most of these compile the smallest library there is."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, ROOT, contents, wait_until

import rnnadpcm
from rnnadpcm.encoder.waveform.noise_plan import FIT_FILTERS
from rnnadpcm.runtime import loader

SMALLEST = """
import logging, numpy
from rnnadpcm.encoder.waveform.noise_plan import fit_filters
logging.basicConfig(level="INFO", format="%(message)s")
print(fit_filters(0.5 ** numpy.arange(17.0)[None])[1].round(2))
"""
ANSWER = "[0.75]\n"
STREAM = ROOT / "tests" / "golden" / "long-silence.rna"
DECODERS = {
    "one thread": [*COMMAND, "decode", "-j1", STREAM, "out.wav"],
    "four threads": [*COMMAND, "decode", "-j4", STREAM, "out.wav"],
}
PROC_LISTS_CHILDREN = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="finds processes in /proc")


def start(cache, command=(sys.executable, "-c", SMALLEST), **environment):
    environment = os.environ | {"RNNADPCM_CACHE": str(cache)} | environment
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, text=True, start_new_session=True, **pipes)


def remarks_of(process):
    """The lines on stderr of a run that must give the right answer."""
    output, remarks = process.communicate(timeout=300)
    assert (process.returncode, output) == (0, ANSWER), remarks
    return remarks.splitlines()


def living():
    """The parent of each living process."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, parent = path.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(path.parent.name)] = int(parent)
    return parents


def start_compiling(cache, command):
    """A process and its compiler, once that has its request: it then has a second thread."""
    process = start(cache, command, OPENBLAS_NUM_THREADS="1")

    def children():
        return [pid for pid, parent in living().items() if parent == process.pid]

    wait_until(lambda: any(len(list(Path(f"/proc/{pid}/task").iterdir())) > 1 for pid in children()))
    return process, children()[0]


@pytest.fixture
def compiles(monkeypatch, tmp_path):
    """An empty cache, and a compiler that only counts its calls."""
    calls = []
    monkeypatch.setenv("RNNADPCM_CACHE", str(tmp_path))
    monkeypatch.setattr(loader, "bitcode", lambda _: b"bitcode")
    monkeypatch.setattr(loader, "generate_code", lambda *_: calls.append(1) or b"object code")
    return calls


def test_of_eight_first_runs_at_once_one_compiles(tmp_path):
    cache = tmp_path / "not" / "there"
    remarks = [remark for process in [start(cache) for _ in range(8)] for remark in remarks_of(process)]
    assert len(remarks) == 1 and remarks[0].startswith("compiling kernels")
    assert len(list(cache.glob("*.o"))) == 1
    assert remarks_of(start(cache)) == []


def test_a_cache_that_cannot_be_written_costs_a_warning(tmp_path):
    # Permissions do not stop root, but a file in the way does.
    (tmp_path / "file").touch()
    warning, compiling = remarks_of(start(tmp_path / "file" / "cache"))
    assert compiling.startswith("compiling kernels")
    assert "RNNADPCM_CACHE" in warning


@pytest.mark.parametrize("filled", [False, True])
def test_a_read_only_cache(compiles, tmp_path, monkeypatch, filled):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    if filled:
        loader._object_code(FIT_FILTERS)
    monkeypatch.setattr(os, "mkdir", refuse)
    assert loader._object_code(FIT_FILTERS) == loader._object_code(FIT_FILTERS) == b"object code"
    assert len(compiles) == (1 if filled else 2)


def test_without_a_home_nothing_is_cached_in_the_working_folder(compiles, here, monkeypatch):
    for name in "RNNADPCM_CACHE", "XDG_CACHE_HOME", "LOCALAPPDATA":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    assert loader._object_code(FIT_FILTERS) == b"object code"
    assert not list(here.iterdir())


def test_a_cut_or_damaged_cache_file_is_replaced(compiles, tmp_path):
    loader._object_code(FIT_FILTERS)
    (path,) = tmp_path.glob("*.o")
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in [whole[:at] for at in range(len(whole))] + flipped:
        path.write_bytes(damaged)
        assert loader._object_code(FIT_FILTERS) == b"object code"
        assert path.read_bytes() == whole


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no owners and modes of this kind")
@pytest.mark.parametrize("fault", ["group", "others", "owner"])
@pytest.mark.parametrize("place", ["folder", "file"])
def test_code_that_another_user_could_have_written_is_not_run(compiles, tmp_path, caplog, place, fault):
    loader._object_code(FIT_FILTERS)
    path = tmp_path if place == "folder" else next(tmp_path.glob("*.o"))
    if fault != "owner":
        path.chmod(path.stat().st_mode | {"group": 0o020, "others": 0o002}[fault])
    elif os.geteuid() == 0:
        os.chown(path, 12345, -1)
    else:
        pytest.skip("only root can give a file away")
    loader._object_code(FIT_FILTERS)
    loader._object_code(FIT_FILTERS)
    # A file is replaced; a folder is left alone.
    assert len(compiles) == (3 if place == "folder" else 2)
    assert (str(tmp_path) in caplog.text) == (place == "folder")


def test_a_generous_umask_does_not_spoil_the_cache(compiles, tmp_path, monkeypatch):
    monkeypatch.setenv("RNNADPCM_CACHE", str(tmp_path / "new"))
    before = os.umask(0)
    try:
        assert loader._object_code(FIT_FILTERS) == loader._object_code(FIT_FILTERS)
    finally:
        os.umask(before)
    assert len(compiles) == 1


@pytest.mark.parametrize("wrong", [np.ones(17, "f4"), np.ones(34)[::2], np.float64(1), [1.0] * 17])
def test_a_kernel_refuses_what_it_would_misread(wrong):
    with pytest.raises(TypeError, match="contiguous arrays of float64"):
        FIT_FILTERS(wrong, np.zeros(16), np.zeros(1))


def test_each_target_has_its_own_cache_file(compiles, tmp_path, monkeypatch):
    for cpu, checks in ("", "0"), ("generic", "0"), ("generic", "1"), ("", "0"):
        monkeypatch.setenv("RNNADPCM_CPU", cpu)
        monkeypatch.setenv("RNNADPCM_BOUNDS_CHECKS", checks)
        loader._object_code(FIT_FILTERS)
    assert len(compiles) == len(list(tmp_path.glob("*.o"))) == 3


def test_compiling_is_announced_once_for_all_libraries(tmp_path):
    script = SMALLEST + "from rnnadpcm.encoder.range_writer import RangeWriter; RangeWriter().numbers([1])"
    assert len(remarks_of(start(tmp_path, [sys.executable, "-c", script]))) == 1
    assert len(list(tmp_path.glob("*.o"))) == 2


def test_bounds_checks_fire(monkeypatch):
    monkeypatch.setenv("RNNADPCM_BOUNDS_CHECKS", "1")
    kernel = FIT_FILTERS
    monkeypatch.setattr(loader, "_loaded", {})
    correlations, taps, residuals = np.ones(17), np.zeros(16), np.zeros(1)
    kernel(correlations, taps, residuals)
    with pytest.raises(IndexError):
        kernel(correlations[:5], taps, residuals)


def test_threads_that_wait_for_a_failing_compiler_start_no_other(monkeypatch):
    calls = []

    def fail(_):
        calls.append(1)
        time.sleep(0.5)
        raise rnnadpcm.Error("interrupted")

    monkeypatch.setattr(loader, "_object_code", fail)
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(loader.Kernel("", "", ())) for _ in range(4)]
    assert [str(future.exception()) for future in futures] == ["interrupted"] * 4
    assert len(calls) == 1


@PROC_LISTS_CHILDREN
@pytest.mark.parametrize("command", DECODERS.values(), ids=DECODERS)
@pytest.mark.parametrize("send", ["killpg", "kill"])
def test_ctrl_c_during_a_compile(here, command, send):
    process, compiler = start_compiling(here / "cache", command)
    sent = time.monotonic()
    getattr(os, send)(process.pid, signal.SIGINT)
    remarks = process.communicate(timeout=60)[1]
    wait_until(lambda: compiler not in living())
    assert time.monotonic() - sent < 1
    assert process.returncode == -signal.SIGINT
    assert len(remarks.splitlines()) == 1
    assert all(name.endswith(".lock") for name in contents(here))


@PROC_LISTS_CHILDREN
def test_a_killed_compiler_is_one_line(here):
    process, compiler = start_compiling(here / "cache", DECODERS["four threads"])
    os.kill(compiler, signal.SIGKILL)
    _, error = process.communicate(timeout=60)[1].splitlines()
    assert error.startswith("error: ") and error.endswith("the compiler ended with status -9")
    assert process.returncode == 1
    assert all(name.endswith(".lock") for name in contents(here))


@PROC_LISTS_CHILDREN
def test_a_killed_caller_takes_its_compiler_along(here):
    process, compiler = start_compiling(here / "cache", DECODERS["one thread"])
    sent = time.monotonic()
    process.kill()
    process.communicate()
    wait_until(lambda: compiler not in living())
    assert time.monotonic() - sent < 1
    assert not (here / "out.wav").exists()
    assert len(remarks_of(start(here / "cache"))) == 1
