"""Imports point down the package's layers."""

import ast

import pytest
from conftest import ROOT

PACKAGE = ROOT / "rnnadpcm"
LAYERS = [
    {"__init__", "__main__"},
    {"cli"},
    {"compare", "training"},
    {"corpus"},
    {"api"},
    {"files"},
    {"encoder"},
    {"decoder"},
    {"audio"},
    {"format"},
    {"runtime"},
    {"system"},
    {"settings", "measures"},
    {"errors", "version"},
]
DEPTHS = {name: depth for depth, names in enumerate(LAYERS) for name in names}
PARTS = sorted({path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")})


def imported(source):
    """Every module that some source imports, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_of(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *(PACKAGE / part).rglob("*.py")]
    return {name for path in paths for name in imported(path.read_text(encoding="utf-8"))}


def test_imports_are_found_wherever_they_stand():
    source = "import a.b\ndef f():\n    from rnnadpcm import cli"
    assert list(imported(source)) == ["a.b", "rnnadpcm.cli"]


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_down(part):
    used = {name.split(".")[1] for name in imports_of(part) if name.startswith("rnnadpcm.")} - {part}
    assert [name for name in used if DEPTHS[name] <= DEPTHS[part]] == []


@pytest.mark.parametrize("part", [part for part in PARTS if part != "cli"])
def test_only_the_command_line_uses_the_terminal(part):
    assert not {name.partition(".")[0] for name in imports_of(part)} & {"click", "tqdm"}
