"""Compiles the kernels to object code. It runs as a process of its own, which keeps Numba's import time, memory
and settings out of the caller's: a pickled `native.Library` and `native.Target` in, the object file out.
"""

import importlib
import pickle
import sys
from typing import Any

import llvmlite.binding as llvm
import numba

from rnnadpcm.kernels import loops, noise, rangecoder, smoother, symbols
from rnnadpcm.native import Library, Target


def _kernel(name: str, predictor: str) -> Any:
    if predictor:
        return getattr(loops, f"{name}_with")(importlib.import_module(f"rnnadpcm.kernels.predictors.{predictor}"))
    return next(getattr(module, name) for module in (noise, rangecoder, smoother, symbols) if hasattr(module, name))


def compile_library(library: Library, target: Target) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=2, reloc="pic", codemodel="small", jit=True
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


if __name__ == "__main__":
    sys.stdout.buffer.write(compile_library(*pickle.load(sys.stdin.buffer)))
