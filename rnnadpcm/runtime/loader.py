"""Loads kernels and calls them. Numba made their bitcode elsewhere; here llvmlite turns it into code for this CPU."""

import ctypes
import functools
import itertools
import os
import struct
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.errors import Error
from rnnadpcm.runtime.bitcode import Recipe, bitcode
from rnnadpcm.runtime.cache import cached
from rnnadpcm.runtime.sources import digest

# NumPy's ABI keeps an array's address straight after Python's object header. Kernels read it there, since asking
# NumPy for it takes longer than a packet's arithmetic.
_ADDRESS_OFFSET = object.__basicsize__


@dataclass(frozen=True)
class Kernel:
    """A compiled function, by its place in the source and the dtypes of the flat arrays that it takes.

    The build ships those that a module holds at its top level, alone or in a collection such as `KERNELS`.
    """

    module: str
    name: str
    dtypes: tuple[np.dtype[Any], ...]
    predictor: str = ""
    """If given, the function is a factory, which makes the kernel for this module."""

    def __call__(self, *arrays: NDArray[Any]) -> None:
        """Run it, without the GIL."""
        arguments = []
        for array, dtype in zip(arrays, self.dtypes, strict=True):
            if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.flags.c_contiguous):
                raise TypeError(f"{self.name} takes contiguous arrays of {dtype}, not {array!r}")
            arguments += [id(array) + _ADDRESS_OFFSET, array.size]
        if _function(self)(struct.pack(f"{len(arguments)}Q", *arguments)) > 0:
            raise IndexError(f"{self.name} went out of bounds")

    def recipe(self, bounds_checks: bool = False) -> Recipe:
        return Recipe(self.module, self.name, self.dtypes, self.predictor, bounds_checks)


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@functools.cache
def _target(cpu: str) -> Target:
    llvm, features = _llvm(), ""
    if not cpu:
        try:
            cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot list the features on every system.
            cpu = "generic"
    return Target(llvm.get_process_triple(), cpu, features)


def generate_code(portable: bytes, target: Target) -> bytes:
    """The object file for a kernel's bitcode."""
    llvm = _llvm()
    # Windows links sections at any distance. There llvmlite's default is the large code model in ELF, as Numba uses.
    reloc, codemodel = ("default", "jitdefault") if "windows" in target.triple else ("pic", "small")
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=2, reloc=reloc, codemodel=codemodel, jit=True
    )
    try:
        module = llvm.parse_bitcode(portable)
    except RuntimeError as error:
        raise Error("the kernels were built with a newer llvmlite than is installed; upgrade llvmlite") from error
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    code: bytes = machine.emit_object(module)
    return code


def _object_code(kernel: Kernel) -> bytes:
    recipe = kernel.recipe(os.environ.get("RNNADPCM_BOUNDS_CHECKS") == "1")
    target = _target(os.environ.get("RNNADPCM_CPU", ""))
    name = digest(recipe.fingerprint(), target, _llvm().llvm_version_info)
    return cached(f"{name}.o", lambda: generate_code(bitcode(recipe), target))


_loaded: dict[Kernel, Callable[[bytes], int]] = {}
_failures: list[str] = []
_loading = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release)


def _function(kernel: Kernel) -> Callable[[bytes], int]:
    if function := _loaded.get(kernel):
        return function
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


@functools.cache
def _linker() -> Any:
    # JITLink keeps code and constants within the small code model's reach of each other. Windows lacks it.
    return _llvm().create_lljit_compiler(use_jit_link=sys.platform != "win32")


_libraries = itertools.count()


def _link(kernel: Kernel) -> Callable[[bytes], int]:
    builder = _llvm().JITLibraryBuilder().add_object_img(_object_code(kernel)).add_current_process()
    builder.export_symbol(kernel.name)
    try:
        linked = builder.link(_linker(), f"kernels{next(_libraries)}")
    except RuntimeError as error:
        raise Error(f"cannot load the kernels: {' '.join(str(error).split())}") from error
    function = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p)(linked[kernel.name])
    function.tracker = linked  # type: ignore[attr-defined]  # The code lives as long as this.
    return function
