"""Decodes the golden streams and compares them, and the models, with their recorded hashes. It needs only the package.

Format 1's streams and hashes.txt lie in this folder, and format 2's in format2/. Each line of a hashes.txt is a SHA-256
and a name. For a stream it is the hash of its decoded samples, frame by frame, as little-endian float32, or as float64
at depths 4 and 6. With ":file" after the name, it is that of the source file which the stream restores; a stored file
has only that line. For a file of rnnadpcm/models/ it is the hash of its bytes.
"""

import argparse
import ctypes
import hashlib
import io
import platform
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np

import rnnadpcm
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.files.decoding import ORIGINAL, DecodeOptions, decode_file
from rnnadpcm.files.jobs import Running
from rnnadpcm.system.inputs import open_input

GOLDEN = Path(__file__).parent
FORMAT_2 = GOLDEN / "format2"
MODELS = Path(rnnadpcm.__file__).with_name("models")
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


def frozen_files():
    return [*sorted(GOLDEN.rglob("*.rna")), *sorted(MODELS.iterdir())]


def name_of(path):
    return path.relative_to(GOLDEN).as_posix() if path.suffix == ".rna" else path.name


def recorded_hashes():
    lines = [line for folder in (GOLDEN, FORMAT_2) for line in (folder / "hashes.txt").read_text().splitlines()]
    return {name: digest for digest, name in map(str.split, lines)}


def contents_of(path):
    """The bytes that are hashed, by their names in hashes.txt."""
    if path.suffix != ".rna":
        yield name_of(path), path.read_bytes()
        return
    with open_input(path) as source:
        header = StreamReader(source).header
    if not header.stored:
        dtype = "float64" if header.layout.depth in ("int32", "float64") else "float32"
        yield name_of(path), rnnadpcm.read(path, dtype=dtype, jobs=2)[0].tobytes()
    if header.restores:
        decode_file(path, file := io.BytesIO(), DecodeOptions(ORIGINAL), Running(threads=2))
        yield f"{name_of(path)}:file", file.getvalue()


def hashes_of(path):
    return {name: hashlib.sha256(data).hexdigest() for name, data in contents_of(path)}


def main():
    recorded, found = recorded_hashes(), {}
    for path in frozen_files():
        try:
            for name, digest in hashes_of(path).items():
                found[name] = None if digest == recorded.get(name) else "its hash is not the one in hashes.txt"
        except rnnadpcm.Error as error:
            found[name_of(path)] = str(error)
    names = sorted({*found, *recorded})
    faults = [f"{name}: {fault}" for name in names if (fault := found.get(name, "missing"))]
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
