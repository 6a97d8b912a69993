"""Measured figures in the README and the manual.

A comment such as `<!-- sound -->` names the paragraph after it, usually a table, which a measurement replaces.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).parent.parent
Figures = Iterator[tuple[str, str]]
"""Each paragraph's name and text."""


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (heads, *rows)]
    return "\n".join([lines[0], f"|---|{'--:|' * (len(heads) - 1)}", *lines[1:]])


class Manual:
    def __init__(self, root: Path = ROOT) -> None:
        self._pages = [root / "README.md", *sorted((root / "docs").glob("*.md"))]
        self.images = root / "docs" / "images"

    def stated(self, name: str) -> str:
        return self._find(name)[1][1]

    def rewrite(self, name: str, text: str) -> None:
        page, found = self._find(name)
        page.write_text(found.string[: found.start(1)] + text + found.string[found.end(1) :], "utf-8")

    def _find(self, name: str) -> tuple[Path, re.Match[str]]:
        for page in self._pages:
            if found := re.search(rf"(?m)^<!-- {re.escape(name)} -->\n(.+(?:\n.+)*)", page.read_text("utf-8")):
                return page, found
        raise LookupError(f"no page has a paragraph after <!-- {name} -->")
