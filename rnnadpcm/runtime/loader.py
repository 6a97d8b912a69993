"""Runs kernels from cached object code, loaded with llvmlite alone: importing Numba takes longer than most jobs."""

import contextlib
import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.errors import Error
from rnnadpcm.runtime.cache import cached, say_once
from rnnadpcm.runtime.sources import PACKAGE, digest, fingerprint


class Kernel(NamedTuple):
    """A compiled function, by its place in the source and the dtypes of the flat arrays that it takes."""

    module: str
    name: str
    dtypes: tuple[np.dtype[Any], ...]
    predictor: str = ""
    """If given, the function is a factory, which makes the kernel for this module."""

    def __call__(self, *arrays: NDArray[Any]) -> None:
        """Run it, without the GIL."""
        arguments = []
        for array, dtype in zip(arrays, self.dtypes, strict=True):
            if array.dtype != dtype or not array.flags.c_contiguous:
                raise TypeError(f"{self.name} takes contiguous {dtype}, not {array.dtype}")
            # Numba passes an array as its owner, parent, size, item size, address, shape and stride.
            arguments += [0, 0, array.size, array.itemsize, array.ctypes.data, array.size, array.itemsize]
        result, exception = ctypes.c_void_p(), ctypes.c_void_p()
        if _function(self)(ctypes.addressof(result), ctypes.addressof(exception), *arguments) > 0:
            raise IndexError(f"{self.name} went out of bounds")


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    bounds_checks: bool


def _target() -> Target:
    import llvmlite.binding as llvm

    cpu, features = os.environ.get("RNNADPCM_CPU"), ""
    if not cpu:
        try:
            cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot list the features on every system.
            cpu = "generic"
    return Target(llvm.get_process_triple(), cpu, features, os.environ.get("RNNADPCM_BOUNDS_CHECKS") == "1")


def _compile(kernel: Kernel, target: Target) -> bytes:
    import pickle
    import subprocess

    say_once("info", "compiling kernels for this machine; this happens once and takes some seconds")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    # Numba's own optimiser is off, since `compiler` optimises the linked kernels once.
    environment |= {"NUMBA_OPT": "0", "NUMBA_BOUNDSCHECK": str(int(target.bounds_checks)), "NUMBA_CPU_NAME": "generic"}
    environment |= {"PYTHONPATH": os.pathsep.join([str(PACKAGE.parent), *filter(None, sys.path)])}
    command, pipe = [sys.executable, "-P", "-m", "rnnadpcm.runtime.compiler"], subprocess.PIPE
    with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as child:
        # The child stops when its input closes, however this process ends, so `communicate` must not have it.
        lifeline, child.stdin = child.stdin, None
        assert lifeline
        try:
            with contextlib.suppress(OSError):  # A child that is already dead says why below.
                lifeline.write(pickle.dumps((kernel, target)))
            code, complaints = child.communicate()
        finally:
            lifeline.close()
            child.kill()
            child.wait()
    if child.returncode:
        report = complaints.decode(errors="replace").strip() or f"the compiler ended with status {child.returncode}"
        raise Error(f"cannot compile the kernels: {report.splitlines()[-1]}") from RuntimeError(report)
    return code


def _object_code(kernel: Kernel) -> bytes:
    import llvmlite

    target = _target()
    name = digest(kernel, fingerprint(filter(None, [kernel.module, kernel.predictor])), target, llvmlite.__version__)
    return cached(f"{name}.o", lambda: _compile(kernel, target))


_loaded: dict[Kernel, Callable[..., int]] = {}
_failures: list[str] = []
_loading = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release)


@functools.cache
def _linker() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # JITLink keeps code and constants within the small code model's reach of each other. Windows lacks it.
    return llvm.create_lljit_compiler(use_jit_link=sys.platform != "win32")


def _function(kernel: Kernel) -> Callable[..., int]:
    if kernel not in _loaded:
        earlier_failures = len(_failures)
        with _loading:
            # Threads that waited for a compiler share its fate. After Ctrl-C, each would start another.
            if len(_failures) > earlier_failures:
                raise Error(_failures[-1])
            if kernel not in _loaded:
                try:
                    _loaded[kernel] = _link(kernel)
                except Error as error:
                    _failures.append(str(error))
                    raise
    return _loaded[kernel]


def _link(kernel: Kernel) -> Callable[..., int]:
    import llvmlite.binding as llvm

    builder = llvm.JITLibraryBuilder().add_object_img(_object_code(kernel)).add_current_process()
    builder.export_symbol(kernel.name)
    try:
        linked = builder.link(_linker(), f"kernels{len(_loaded)}.{len(_failures)}")
    except RuntimeError as error:
        raise Error(f"cannot load the kernels: {' '.join(str(error).split())}") from error
    function = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_size_t] * (2 + 7 * len(kernel.dtypes)))(linked[kernel.name])
    function.tracker = linked  # type: ignore[attr-defined]  # The code lives as long as this.
    return function
