"""Only the command line speaks of its options."""

import ast
import re
from pathlib import Path

from conftest import ROOT


def test_no_message_of_the_library_names_an_option():
    found = []
    for path in (ROOT / "rnnadpcm").rglob("*.py"):
        nodes = [] if path.parent.name == "cli" else list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        found += [
            text for text in texts if isinstance(text, str) and re.search(r"(^| )--[a-z]|(use|with) -[fjo]", text)
        ]
    assert not found


def test_the_command_line_adds_its_advice(cli, talk):
    Path("a.rna").touch()
    Path("bare").write_bytes(talk.tobytes())
    assert cli("encode", "talk.wav", "a.rna", status=1).stderr.endswith("already exists; use -f to replace it\n")
    assert "--raw" in cli("encode", "bare", "b.rna", status=1).stderr
