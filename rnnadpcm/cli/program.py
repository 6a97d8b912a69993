"""The group of commands, and how the process ends."""

import gc
import logging
import os
import sys
from importlib import import_module

import click

from rnnadpcm.cli import messages, signals
from rnnadpcm.errors import Error
from rnnadpcm.version import __version__

COMMANDS = ("encode", "decode", "compare", "train", "info", "test")
"""Each is the `command` of the module with its name."""
_CLOSED_PIPE_STATUS = 141
_STDERR = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"rnnadpcm.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(messages.printable(error.format_message()), error.ctx) from error
        except BrokenPipeError:
            # Quietly, as a shell's tools do. Python would complain on flushing stdout.
            os._exit(_CLOSED_PIPE_STATUS)
        except Error as error:
            messages.error(error)
        except OSError as error:
            messages.error(f"{error.filename or 'system'}: {error.strerror or error}")
        except MemoryError:
            messages.error("out of memory; try fewer jobs with -j")
        raise click.exceptions.Exit(1)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, "-V", "--version", message="%(prog)s %(version)s")
def program() -> None:
    """Compress speech into .rna streams, lossy or lossless, and get it back.

    The codec is ADPCM with a trained recurrent network as its predictor. Each command has its own --help.

    \b
    Examples:
      rnnadpcm encode talk.wav talk.rna
      rnnadpcm decode talk.rna back.wav
      rnnadpcm encode --lossless --verify corpus/ archive/
      rnnadpcm encode --help
    """


def run() -> None:
    _fill_closed_descriptors()
    logger = logging.getLogger("rnnadpcm")
    logger.addHandler(messages.LogHandler())
    logger.setLevel(logging.INFO)
    try:
        with signals.stopping():
            program(prog_name="rnnadpcm")
    finally:
        gc.freeze()


def _fill_closed_descriptors() -> None:
    """After `2>&-` the next file to be opened would be stderr, and get whatever a library prints."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= _STDERR:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stderr = sys.stderr or open(_STDERR, "w", closefd=False)  # noqa: SIM115
