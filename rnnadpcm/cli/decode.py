"""rnnadpcm decode"""

from typing import Any

import click

from rnnadpcm.audio.signatures import CONTAINERS
from rnnadpcm.cli import arguments
from rnnadpcm.cli.convert import convert
from rnnadpcm.files.decoding import ORIGINAL, DecodeOptions
from rnnadpcm.format.pcm import parse_encoding


@click.command("decode", short_help="Turn streams back into audio.")
@click.argument("paths", nargs=-1, metavar="INPUT [OUTPUT]")
@click.option(
    "--format",
    "container",
    type=click.Choice([*dict.fromkeys(CONTAINERS.values()), ORIGINAL], case_sensitive=False),
    help="The kind of audio file, or the original of a lossless stream.  [default: by extension, else wav]",
)
@click.option("--sample-format", metavar="FORMAT", help="s16, s24, s32, f32, f64, u8, s8, mulaw or alaw.")
@click.option("--start", type=float, default=0.0, metavar="SECONDS", help="Begin here.")
@click.option("--duration", type=float, metavar="SECONDS", help="Decode at most this much.")
@click.option("--channel", type=click.IntRange(0), metavar="N", help="Only this channel, counted from 0.")
@click.option("--salvage", is_flag=True, help="Recover a damaged stream, with silence for what is lost.")
@click.option("--strip", is_flag=True, help="Leave out the tags and all other metadata.")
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
    """Decode a stream, a folder, a tar or a pipe (-). With -o DIR, every argument is an input.

    Samples are 16-bit, or 24-bit, 32-bit or float where the source was finer. A lossless stream gives its source
    file back, byte for byte, if the output has that file's extension. A run on a folder resumes.

    \b
    Examples:
      rnnadpcm decode talk.rna back.wav
      rnnadpcm decode archive/ corpus/
      rnnadpcm decode call.rna side.flac --channel 1 --start 60 --duration 5
      rnnadpcm decode talk.rna - | ffplay -nodisp -autoexit -
    """
    with arguments.usage_errors():
        encoding = parse_encoding(sample_format) if sample_format else None
        options = DecodeOptions(container, encoding, start, duration, channel, salvage, strip)
    convert(arguments.Request(**rest), options)
