"""Decodes the golden streams and compares them, and the models, with hashes.txt. It needs only the package."""

import argparse
import ctypes
import hashlib
import platform
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np

import rnnadpcm

GOLDEN = Path(__file__).parent
MODELS = Path(rnnadpcm.__file__).with_name("models")
HASHES = {name: digest for digest, name in map(str.split, (GOLDEN / "hashes.txt").read_text().splitlines())}
SUBNORMAL = np.array([1], np.int32).view(np.float32)

# Bits 15 and 6 of MXCSR are flush-to-zero and denormals-are-zero. Bit 24 of FPCR is both.
FLUSH_X86 = """
declare void @llvm.x86.sse.ldmxcsr(ptr)
define void @flush() {
  %mode = alloca i32
  store i32 u0x9FC0, ptr %mode
  call void @llvm.x86.sse.ldmxcsr(ptr %mode)
  ret void
}"""
FLUSH_ARM = """
declare void @llvm.aarch64.set.fpcr(i64)
define void @flush() {
  call void @llvm.aarch64.set.fpcr(i64 u0x1000000)
  ret void
}"""


def flush_to_zero():
    """Switch subnormal numbers off, as loading a library built with -ffast-math can, here and on every new thread."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    source = FLUSH_ARM if platform.machine().lower() in ("aarch64", "arm64") else FLUSH_X86
    linker = llvm.create_lljit_compiler()
    library = llvm.JITLibraryBuilder().add_ir(source).export_symbol("flush").link(linker, "flush")

    def switch(*_, keep_alive=linker):
        sys.setprofile(None)
        ctypes.CFUNCTYPE(None)(library["flush"])()
        assert not (SUBNORMAL * np.float32(2**30)).view(np.int32)[0], "subnormal operands still count"
        assert not (np.float32([2**-126]) / np.float32(2)).view(np.int32)[0], "subnormal results still come"

    switch()
    threading.setprofile(switch)


def hash_of(path):
    if path.suffix != ".rna":
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return hashlib.sha256(rnnadpcm.read(path, dtype="float32", jobs=2)[0].astype("<f4").tobytes()).hexdigest()


def fault_in(path):
    try:
        return None if hash_of(path) == HASHES.get(path.name) else "its hash is not the one in hashes.txt"
    except rnnadpcm.Error as error:
        return str(error)


def main():
    paths = {path.name: path for path in [*GOLDEN.glob("*.rna"), *MODELS.iterdir()]}
    names = sorted({*paths, *HASHES})
    faults = [f"{name}: {fault}" for name in names if (fault := fault_in(paths[name]) if name in paths else "missing")]
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "llvmlite"))
    where = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}, {versions}"
    print(*faults, f"{len(names) - len(faults)} of {len(names)} match on {where}", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flush-to-zero", action="store_true")
    if parser.parse_args().flush_to_zero:
        flush_to_zero()
    sys.exit(main())
