"""Finds every kernel of the package and compiles it, for a wheel."""

import importlib
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rnnadpcm.runtime.bitcode import bitcode
from rnnadpcm.runtime.loader import Kernel
from rnnadpcm.runtime.sources import PACKAGE

MOST_COMPILERS = 8
"""Each takes about 300 MB."""


def _kernels_in(value: object) -> Iterator[Kernel]:
    if isinstance(value, Kernel):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _kernels_in(item)


def declared_kernels() -> set[Kernel]:
    """Those at the top level of a module. Only modules that speak of them are imported: others may need an extra."""
    found: set[Kernel] = set()
    for path in PACKAGE.rglob("*.py"):
        if path.parent.name != "runtime" and re.search(r"\b(Kernel|KERNELS)\b", path.read_text("utf-8")):
            module = importlib.import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
            found.update(_kernels_in([value for name, value in vars(module).items() if not name.startswith("__")]))
    return found


def build(folder: Path) -> None:
    recipes = [kernel.recipe() for kernel in declared_kernels()]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_COMPILERS)) as pool:
        for recipe, code in zip(recipes, pool.map(bitcode, recipes), strict=True):
            (folder / recipe.file_name()).write_bytes(code)
