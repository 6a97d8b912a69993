"""Telling of live recordings that do not have their names yet."""

from collections.abc import Sequence

from rnnadpcm.cli import messages
from rnnadpcm.cli.arguments import PIPE
from rnnadpcm.system.recordings import running_recordings, stopped_recordings


def tell_of_recordings(name: str | None, told: Sequence[str] = (), *, running: bool = True) -> list[str]:
    """Say where the stopped ones lie, and return their paths. With `running`, also say if one goes on."""
    if name is None or name == PIPE:
        return []
    if running and running_recordings(name):
        messages.warning(f"{name}: is still being recorded, and gets this name when it ends; to listen, decode it to -")
    paths = stopped_recordings(name)
    for path in paths:
        if path not in told:
            messages.warning(f"{name}: an unfinished recording lies in {path}; decode it with --salvage")
    return paths
