"""Compiles the kernels to object code. It runs as a process of its own, which keeps Numba's import time, memory
and settings out of the caller's: a pickled `native.Library` and `native.Target` in, the object file out.
"""

import gc
import importlib
import os
import pickle
import sys
import threading
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import codegen

from rnnadpcm.kernels import loops, noise, rangecoder, smoother, symbols
from rnnadpcm.native import Library, Target


def _kernel(name: str, predictor: str) -> Any:
    if predictor:
        return getattr(loops, f"{name}_with")(importlib.import_module(f"rnnadpcm.kernels.predictors.{predictor}"))
    return next(getattr(module, name) for module in (noise, rangecoder, smoother, symbols) if hasattr(module, name))


def compile_library(library: Library, target: Target) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # Windows links sections at any distance. There llvmlite's default is the large code model in ELF, as Numba uses.
    reloc, codemodel = ("default", "jitdefault") if "windows" in target.triple else ("pic", "small")
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=2, reloc=reloc, codemodel=codemodel, jit=True
    )
    module = llvm.parse_assembly("")
    for name, dtypes in library.kernels:
        kernel = _kernel(name, library.predictor)
        signature = tuple(numba.types.Array(numba.from_dtype(dtype), 1, "C") for dtype in dtypes)
        kernel.compile(signature)
        part = llvm.parse_assembly(kernel.inspect_llvm(signature))
        part.get_function(kernel.overloads[signature].fndesc.mangled_name).name = name
        for symbol in [*part.functions, *part.global_variables]:
            if not symbol.is_declaration and symbol.name != name:
                symbol.linkage = "internal"
        module.link_in(part)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    code: bytes = machine.emit_object(module)
    return code


def _exit_when_closed(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def main() -> None:
    request = pickle.load(sys.stdin.buffer)
    # On Windows, loading a DLL waits for any read of the standard input, so the pipe moves elsewhere.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_exit_when_closed, args=[lifeline], daemon=True).start()

    # Numba would make machine code for every function, which is never run. Nor is there time for garbage to pile up.
    codegen.JITCodeLibrary._finalize_specific = codegen.JITCPUCodegen.set_env = lambda *_: None
    gc.disable()
    sys.stdout.buffer.write(compile_library(*request))
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
