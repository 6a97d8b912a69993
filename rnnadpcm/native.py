"""Runs kernels from cached object code, loaded with llvmlite alone: importing Numba takes longer than most jobs."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import sys
import threading
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.errors import Error

PACKAGE = Path(__file__).parent


class Library(NamedTuple):
    """Kernels that are compiled together: their names, and the dtypes of the flat arrays that they take."""

    predictor: str
    kernels: tuple[tuple[str, tuple[np.dtype[Any], ...]], ...]

    def run(self, name: str, *arrays: NDArray[Any]) -> None:
        """Call a kernel, without the GIL."""
        function, dtypes = _functions(self)[name]
        arguments = []
        for array, dtype in zip(arrays, dtypes, strict=True):
            if array.dtype != dtype or not array.flags.c_contiguous:
                raise TypeError(f"{name} takes contiguous {dtype}, not {array.dtype}")
            # Numba passes an array as its owner, parent, size, item size, address, shape and stride.
            arguments += [0, 0, array.size, array.itemsize, array.ctypes.data, array.size, array.itemsize]
        result, exception = ctypes.c_void_p(), ctypes.c_void_p()
        if function(ctypes.addressof(result), ctypes.addressof(exception), *arguments) > 0:
            raise IndexError(f"{name} went out of bounds")


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    bounds_checks: bool


def _target() -> Target:
    import llvmlite.binding as llvm

    cpu = os.environ.get("RNNADPCM_CPU")
    features = "" if cpu else llvm.get_host_cpu_features().flatten()
    checks = os.environ.get("RNNADPCM_BOUNDS_CHECKS") == "1"
    return Target(llvm.get_process_triple(), cpu or llvm.get_host_cpu_name(), features, checks)


def _cache_file(library: Library, target: Target) -> Path:
    import llvmlite

    numba = importlib.util.find_spec("numba")
    assert numba and numba.origin
    sources = [PACKAGE / "compiler.py", PACKAGE / "records.py", Path(numba.origin).with_name("_version.py")]
    text = repr((library, target, llvmlite.__version__)).encode()
    text += b"".join(path.read_bytes() for path in sources + sorted((PACKAGE / "kernels").rglob("*.py")))
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")  # noqa: PTH111
    folder = Path(os.environ.get("RNNADPCM_CACHE") or Path(home, "rnnadpcm"))
    return folder / f"{zlib.crc32(text):08x}{zlib.adler32(text):08x}.o"


def _seal(path: Path, code: bytes) -> bytes:
    return zlib.crc32(path.name.encode() + code).to_bytes(4, "little")


def _compile(library: Library, target: Target) -> bytes:
    import logging
    import pickle
    import subprocess

    logging.getLogger("rnnadpcm").info("compiling kernels for this machine; this happens once and takes some seconds")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    # Numba's own optimiser is off, since `compiler` optimises the linked kernels once.
    environment |= {"NUMBA_OPT": "0", "NUMBA_BOUNDSCHECK": str(int(target.bounds_checks)), "NUMBA_CPU_NAME": "generic"}
    environment |= {"PYTHONPATH": os.pathsep.join([str(PACKAGE.parent), *filter(None, sys.path)])}
    command = [sys.executable, "-P", "-m", "rnnadpcm.compiler"]
    done = subprocess.run(command, input=pickle.dumps((library, target)), capture_output=True, env=environment)
    if done.returncode:
        report = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
        raise Error(f"cannot compile the kernels: {report.splitlines()[-1]}") from RuntimeError(report)
    return done.stdout


def _object_code(library: Library) -> bytes:
    target = _target()
    path = _cache_file(library, target)
    with contextlib.suppress(OSError):
        cached = path.read_bytes()
        if cached[:4] == _seal(path, cached[4:]):
            return cached[4:]
    code = _compile(library, target)
    # Without a cache that can be written, every process compiles for itself.
    with contextlib.suppress(OSError):
        import tempfile

        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(_seal(path, code) + code)
            draft.replace(path)
    return code


_loaded: dict[Library, dict[str, Any]] = {}
_loading = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release)


@functools.cache
def _linker() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_lljit_compiler()


def _functions(library: Library) -> dict[str, Any]:
    if library not in _loaded:
        with _loading:
            if library not in _loaded:
                _loaded[library] = _link(library)
    return _loaded[library]


def _link(library: Library) -> dict[str, Any]:
    import llvmlite.binding as llvm

    builder = llvm.JITLibraryBuilder().add_object_img(_object_code(library)).add_current_process()
    for name, _ in library.kernels:
        builder.export_symbol(name)
    linked = builder.link(_linker(), f"kernels{len(_loaded)}")
    functions: dict[str, Any] = {"": linked}  # The code lives as long as its tracker.
    for name, dtypes in library.kernels:
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_size_t] * (2 + 7 * len(dtypes)))
        functions[name] = prototype(linked[name]), dtypes
    return functions
