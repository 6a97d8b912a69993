"""Which files a kernel is made from, so that editing one of them makes its old code unreachable."""

import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
COMPILER = PACKAGE / "runtime" / "compiler.py"

# Parsing the files would add more to each start than loading their code does. A test holds this to what Python imports.
_IMPORT = re.compile(r"^ *(?:from (rnnadpcm[\w.]*) import (\([^)]*\)|.*)|import (rnnadpcm[\w.]*))", re.MULTILINE)


@functools.cache
def _file(module: str) -> Path | None:
    place = PACKAGE.parent.joinpath(*module.split("."))
    return next((path for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file()), None)


@functools.cache
def _text(path: Path) -> str:
    return path.read_text("utf-8")


@functools.cache
def _imports(path: Path) -> list[str]:
    modules = []
    for parent, names, module in _IMPORT.findall(_text(path)):
        modules.append(parent or module)
        if (file := _file(parent or module)) and file.stem == "__init__":
            modules += [f"{parent}.{name}" for name in re.findall(r"\w+", names)]
    return modules


def files_of(modules: Iterable[str]) -> list[Path]:
    """The files of these modules of the package, and of all that they import from it."""
    found: set[Path] = set()
    waiting = [*modules]
    while waiting:
        if (path := _file(waiting.pop())) and path not in found:
            found.add(path)
            waiting += _imports(path)
    return sorted(found, key=lambda path: path.parts)


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def fingerprint(modules: Iterable[str]) -> str:
    """A name for the text of these modules, their imports and the compiler, which is the same on every machine."""
    return digest(*(_text(path) for path in [COMPILER, *files_of(modules)]))


def edited_since_read(modules: Iterable[str]) -> bool:
    return any(path.read_text("utf-8") != _text(path) for path in [COMPILER, *files_of(modules)])
