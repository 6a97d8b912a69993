"""A command whose --help lists its options under headings."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import click


class SectionedCommand(click.Command):
    def __init__(self, *given: Any, headings: Mapping[str, str], **named: Any) -> None:
        """`headings` has each section's first option, such as "--quality", with its title."""
        super().__init__(*given, **named)
        self.headings = headings

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections, title = defaultdict(list), "Options"
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                title = self.headings.get(option.opts[-1], title)
                sections[title].append(row)
        # Each section gets the same first column.
        width = max(len(names) for rows in sections.values() for names, _ in rows)
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl([(names.ljust(width), text) for names, text in rows])
