"""Compiles the kernels to object code. It runs as a process of its own, which keeps Numba's import time, memory
and settings out of the caller's: a pickled `loader.Kernel` and `loader.Target` in, the object file out.
"""

import gc
import importlib
import os
import pickle
import sys
import threading

import llvmlite.binding as llvm
import numba
from numba.core import codegen

from rnnadpcm.runtime.loader import Kernel, Target


def compile_kernel(kernel: Kernel, target: Target) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # Windows links sections at any distance. There llvmlite's default is the large code model in ELF, as Numba uses.
    reloc, codemodel = ("default", "jitdefault") if "windows" in target.triple else ("pic", "small")
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=2, reloc=reloc, codemodel=codemodel, jit=True
    )
    function = getattr(importlib.import_module(kernel.module), kernel.name)
    if kernel.predictor:
        function = function(importlib.import_module(kernel.predictor))
    signature = tuple(numba.types.Array(numba.from_dtype(dtype), 1, "C") for dtype in kernel.dtypes)
    function.compile(signature)
    module = llvm.parse_assembly(function.inspect_llvm(signature))
    module.get_function(function.overloads[signature].fndesc.mangled_name).name = kernel.name
    for symbol in [*module.functions, *module.global_variables]:
        if not symbol.is_declaration and symbol.name != kernel.name:
            symbol.linkage = "internal"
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
    sys.stdout.buffer.write(compile_kernel(*request))
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
