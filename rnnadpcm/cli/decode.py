"""rnnadpcm decode"""

from typing import Any

import click

from rnnadpcm.audio.signatures import CONTAINERS
from rnnadpcm.cli import arguments
from rnnadpcm.cli.convert import convert
from rnnadpcm.cli.sections import SectionedCommand
from rnnadpcm.files.decoding import ORIGINAL, DecodeOptions
from rnnadpcm.format.pcm import parse_encoding

_HEADINGS = {
    "--format": "The audio file",
    "--start": "Excerpts",
    "--salvage": "Damaged streams",
    "--output": "Outputs",
    "--files-from": "Many files",
    "--jobs": "General",
}
_FORMATS = (*dict.fromkeys(CONTAINERS.values()), ORIGINAL)


@click.command("decode", cls=SectionedCommand, headings=_HEADINGS, short_help="Turn streams back into audio.")
@click.argument("paths", nargs=-1, metavar="INPUT [OUTPUT]")
@click.option(
    "--format",
    "container",
    type=click.Choice(_FORMATS, case_sensitive=False),
    metavar="KIND",
    help=f"{', '.join(_FORMATS[:-1])}, or {ORIGINAL} for the very file that a lossless stream was made from.  "
    "[default: by the output's extension, else wav]",
)
@click.option(
    "--sample-format",
    metavar="FORMAT",
    help="s16, s24, s32, f32, f64, u8, s8, mulaw or alaw.  [default: s16, or finer where the source was]",
)
@click.option("--strip", is_flag=True, help="Leave out the tags and all other metadata.")
@click.option("--start", type=float, default=0.0, metavar="SECONDS", help="Begin at this time.")
@click.option("--duration", type=float, metavar="SECONDS", help="Decode at most this much.")
@click.option("--channel", type=click.IntRange(0), metavar="N", help="Only this channel, counted from 0.")
@click.option("--salvage", is_flag=True, help="Recover all that is intact, with silence for what is lost.")
@arguments.outputs
@arguments.many_files
def command(
    container: str | None,
    sample_format: str | None,
    start: float,
    duration: float | None,
    channel: int | None,
    salvage: bool,
    strip: bool,
    **rest: Any,
) -> None:
    """Turn a .rna stream, a folder or tar of them, or a pipe (-) back into audio. It needs no options.

    A lossless stream gives its source file back, byte for byte, if the output has that file's extension. So a lossless
    archive gives its whole folder back. A second run on a folder goes on where the first stopped.

    A stream that encode --latency is still recording can be decoded to -. Its audio then comes as it is written.

    \b
    Examples:
      rnnadpcm decode talk.wav.rna              # writes talk.wav
      rnnadpcm decode talk.rna back.flac
      rnnadpcm decode archive/ corpus/
      rnnadpcm decode call.rna side.flac --channel 1 --start 60 --duration 5
      rnnadpcm decode talk.rna - | ffplay -nodisp -autoexit -
    """
    with arguments.usage_errors():
        encoding = parse_encoding(sample_format) if sample_format else None
        options = DecodeOptions(container, encoding, start, duration, channel, salvage, strip)
    convert(arguments.Request(**rest), options)
