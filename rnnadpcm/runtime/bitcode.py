"""A kernel's LLVM bitcode, which suits any 64-bit CPU: as the package was built with it, or fresh from the compiler."""

import contextlib
import importlib.util
import os
import sys
from typing import Any, NamedTuple

import numpy as np

from rnnadpcm.errors import Error
from rnnadpcm.runtime import sources
from rnnadpcm.runtime.cache import cached, say_once

BUILT = sources.PACKAGE / "runtime" / "built"
"""Only a wheel has this folder."""


class Recipe(NamedTuple):
    """What the compiler is asked for: the fields of a `loader.Kernel`, and how to compile it."""

    module: str
    name: str
    dtypes: tuple[np.dtype[Any], ...]
    predictor: str
    bounds_checks: bool

    def modules(self) -> list[str]:
        return [self.module, self.predictor] if self.predictor else [self.module]

    def fingerprint(self) -> str:
        """The same on every machine, and different after any edit that could change the code."""
        layouts = [dtype.descr for dtype in self.dtypes]
        text = sources.fingerprint(self.modules())
        return sources.digest(self.module, self.name, layouts, self.predictor, self.bounds_checks, text)

    def file_name(self) -> str:
        return f"{self.name}-{self.fingerprint()}.bc"


def bitcode(recipe: Recipe) -> bytes:
    with contextlib.suppress(FileNotFoundError):
        return (BUILT / recipe.file_name()).read_bytes()
    import llvmlite

    if not importlib.util.find_spec("numba"):
        raise Error(f"the kernel {recipe.name} must be compiled, which needs Numba: pip install 'rnnadpcm[numba]'")
    return cached(f"{llvmlite.__version__}-{recipe.file_name()}", lambda: compile_in_child(recipe))


def compile_in_child(recipe: Recipe) -> bytes:
    import pickle
    import subprocess

    say_once("info", "compiling kernels with Numba; this happens once and takes some seconds")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    # Numba's own optimiser is off, since `compiler` optimises the linked kernels once.
    environment |= {"NUMBA_OPT": "0", "NUMBA_BOUNDSCHECK": str(int(recipe.bounds_checks)), "NUMBA_CPU_NAME": "generic"}
    environment |= {"PYTHONPATH": os.pathsep.join([str(sources.PACKAGE.parent), *filter(None, sys.path)])}
    command, pipe = [sys.executable, "-P", "-m", "rnnadpcm.runtime.compiler"], subprocess.PIPE
    # In a session of its own, since a recording is still coded to its end after Ctrl-C.
    with subprocess.Popen(
        command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
    ) as child:
        # The child stops when its input closes, however this process ends, so `communicate` must not have it.
        lifeline, child.stdin = child.stdin, None
        assert lifeline
        try:
            with contextlib.suppress(OSError):  # A child that is already dead says why below.
                lifeline.write(pickle.dumps(recipe))
            code, complaints = child.communicate()
        finally:
            lifeline.close()
            child.kill()
            child.wait()
    if child.returncode:
        report = complaints.decode(errors="replace").strip() or f"the compiler ended with status {child.returncode}"
        raise Error(f"cannot compile the kernels: {report.splitlines()[-1]}") from RuntimeError(report)
    # Or the new text's code would be kept under the old text's name, and run when the edit is undone.
    if sources.edited_since_read(recipe.modules()):
        raise Error(f"the source of the kernel {recipe.name} has changed since this program began; start it again")
    return code
