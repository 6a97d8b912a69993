"""Puts the compiled kernels into a wheel. An editable install compiles each when it is first used instead."""

import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileKernels(BuildHookInterface):
    def initialize(self, version, build_data):
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        sys.path.insert(0, self.root)
        import llvmlite

        from rnnadpcm.runtime.building import build

        build(Path(self.scratch.name))
        build_data["force_include"][self.scratch.name] = "rnnadpcm/runtime/built"
        # LLVM reads the bitcode of its earlier releases, but not of later ones.
        build_data["dependencies"].append("llvmlite>=" + ".".join(llvmlite.__version__.split(".")[:2]))

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()
