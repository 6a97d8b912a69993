"""rnnadpcm test"""

from pathlib import Path
from typing import Any

import click

from rnnadpcm.cli import arguments
from rnnadpcm.cli.convert import run_many
from rnnadpcm.cli.single import run_one


@click.command("test", short_help="Check that streams decode correctly.")
@click.argument("paths", nargs=-1, metavar="INPUT...")
@arguments.many_files
def command(**given: Any) -> None:
    """Check that streams are intact: decode them, compare every checksum, and write nothing.

    It takes streams, folders or tars of them, or a pipe (-). The exit status is 1 if any stream fails.

    \b
    Examples:
      rnnadpcm test talk.rna
      rnnadpcm test archive/
    """
    request = arguments.Request(**given)
    spread = request.files_from is not None or request.shard or request.scheduler
    if len(request.paths) == 1 and not spread and not Path(request.paths[0]).is_dir():
        run_one(request, request.paths[0], None, None)
    else:
        run_many(request, request.paths, None, None)
