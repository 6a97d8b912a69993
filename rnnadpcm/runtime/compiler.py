"""Compiles a kernel to optimised bitcode. It runs as a process of its own, which keeps Numba's import time, memory
and settings out of the caller's: a pickled `bitcode.Recipe` in, the bitcode out.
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
from llvmlite import ir
from numba.core import codegen

from rnnadpcm.runtime.bitcode import Recipe

WORD, STATUS, POINTER = ir.IntType(64), ir.IntType(32), ir.IntType(8).as_pointer()


def _entry(recipe: Recipe, body: str) -> Any:
    """A module with the function that the loader calls.

    Its one argument is a list of words, two for each array: where the array's address is kept, and its size.
    """
    module = ir.Module()
    entry = ir.Function(module, ir.FunctionType(STATUS, [WORD.as_pointer()]), recipe.name)
    builder = ir.IRBuilder(entry.append_basic_block())
    result, exception = builder.alloca(POINTER), builder.alloca(POINTER)
    arguments = [result, exception]
    for number, dtype in enumerate(recipe.dtypes):
        place, size = (builder.load(builder.gep(entry.args[0], [WORD(2 * number + i)]), align=1) for i in (0, 1))
        address, item_size = builder.load(builder.inttoptr(place, POINTER.as_pointer())), WORD(dtype.itemsize)
        # Numba passes an array as its owner, parent, size, item size, address, shape and stride.
        arguments += [POINTER(None), POINTER(None), size, item_size, address, size, item_size]
    callee = ir.Function(module, ir.FunctionType(STATUS, [argument.type for argument in arguments]), body)
    builder.ret(builder.call(callee, arguments))
    return llvm.parse_assembly(str(module))


def _optimise(module: Any) -> None:
    # Vectors are written out in the source, and the loader's code generator fits them to the CPU.
    machine = llvm.Target.from_default_triple().create_target_machine("generic", opt=2)
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)


def compile_kernel(recipe: Recipe) -> bytes:
    function = getattr(importlib.import_module(recipe.module), recipe.name)
    if recipe.predictor:
        function = function(importlib.import_module(recipe.predictor))
    signature = tuple(numba.types.Array(numba.from_dtype(dtype), 1, "C") for dtype in recipe.dtypes)
    function.compile(signature)
    module = llvm.parse_assembly(function.inspect_llvm(signature))
    module.link_in(_entry(recipe, function.overloads[signature].fndesc.mangled_name))
    for symbol in [*module.functions, *module.global_variables]:
        if not symbol.is_declaration and symbol.name != recipe.name:
            symbol.linkage = "internal"
    _optimise(module)
    code: bytes = module.as_bitcode()
    return code


def _exit_when_closed(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def main() -> None:
    recipe = pickle.load(sys.stdin.buffer)
    # On Windows, loading a DLL waits for any read of the standard input, so the pipe moves elsewhere.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_exit_when_closed, args=[lifeline], daemon=True).start()

    # Numba would make machine code for every function, which is never run. Nor is there time for garbage to pile up.
    codegen.JITCodeLibrary._finalize_specific = codegen.JITCPUCodegen.set_env = lambda *_: None
    gc.disable()
    sys.stdout.buffer.write(compile_kernel(recipe))
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
