"""rnnadpcm encode"""

from typing import Any

import click

from rnnadpcm.cli import arguments
from rnnadpcm.cli.convert import convert
from rnnadpcm.cli.sections import SectionedCommand
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.format.model import MODEL_NAMES, read_model
from rnnadpcm.settings import DEFAULT_EFFORT, DEFAULT_QUALITY, Coding, check_block_size, make_settings

_HEADINGS = {
    "--quality": "Mode (give at most one)",
    "--latency": "Live audio",
    "--effort": "Fine tuning",
    "--tag": "Tags",
    "--raw": "Audio with no header",
    "--verify": "Outputs",
    "--files-from": "Many files",
    "--jobs": "General",
}


@click.command("encode", cls=SectionedCommand, headings=_HEADINGS, short_help="Compress audio into .rna streams.")
@click.argument("paths", nargs=-1, metavar="INPUT [OUTPUT]")
@click.option(
    "--quality",
    type=float,
    metavar="0..10",
    help=f"For listening: steady quality, at whatever size that takes. The default mode, at {DEFAULT_QUALITY:g}.",
)
@click.option("--bitrate", type=float, metavar="KBPS", help="For a known size: at most so many kbit/s on average.")
@click.option("--lossless", is_flag=True, help="For archives: decode gives the file back, byte for byte.")
@click.option(
    "--snr",
    type=float,
    metavar="DB",
    help="For analysis: keep the whole waveform, with at least this signal-to-noise ratio in each channel.",
)
@click.option(
    "--max-error",
    type=float,
    metavar="N",
    help="For a hard bound: no sample is off by more than N steps of 16-bit audio (24-bit, for a finer source).",
)
@click.option("--bits", type=int, metavar="2..5", help="For study: classical ADPCM, with so many bits in every sample.")
@click.option(
    "--latency",
    type=float,
    metavar="MS",
    help="Write a packet for every MS milliseconds of audio as it arrives, from 5 to 1000. Not with --snr.",
)
@click.option(
    "--effort",
    type=int,
    default=DEFAULT_EFFORT,
    show_default=True,
    metavar="1..5",
    help="Higher is slower to encode, and a little better. Above 3, decoding may be slower too.",
)
@click.option(
    "--tune",
    type=click.Choice(["perceptual", "snr"]),
    help="perceptual sounds best. snr keeps the whole waveform, with the least error.  "
    "[default: perceptual, but snr with --snr and --bits]",
)
@click.option(
    "--model",
    default="rnn",
    show_default=True,
    metavar="NAME|FILE",
    help="The predictor: rnn, paper (the small network of Dai, 2000), or a file from rnnadpcm train.",
)
@click.option(
    "--block-size",
    type=int,
    metavar="FRAMES",
    help="From 64 to 65536 samples of each channel. Shorter blocks make excerpts quicker, and streams larger.",
)
@click.option("--tag", "tags", multiple=True, metavar="KEY=TEXT", help="Add a tag to the source's. May be repeated.")
@click.option("--strip", is_flag=True, help="Leave out the source's tags and all its other metadata.")
@arguments.raw_input
@click.option("--verify", is_flag=True, help="Decode each stream and check it before keeping it.")
@arguments.outputs
@arguments.many_files
def command(
    model: str,
    block_size: int | None,
    verify: bool,
    tags: tuple[str, ...],
    strip: bool,
    raw: str | None,
    rate: int | None,
    channels: int | None,
    **rest: Any,
) -> None:
    """Compress an audio file, a folder, a tar or a pipe (-). Inputs are never changed.

    The default is lossy: speech takes about 12 kbit/s a channel at 8 kHz, and about 25 above. If you will delete
    the originals, give --lossless --verify.

    A folder is mirrored with its other files, and a second run goes on where the first stopped.

    \b
    Examples:
      rnnadpcm encode talk.wav                  # writes talk.wav.rna
      rnnadpcm encode --bitrate 16 talk.wav talk.rna
      rnnadpcm encode --lossless --verify corpus/ archive/
      rnnadpcm encode archive/ small/           # a lossy copy of that archive
      rnnadpcm encode shard.tar.gz small.tar
      rnnadpcm encode *.flac -o streams/
      arecord -q -f S16_LE | rnnadpcm encode --latency 20 - call.rna
    """
    with arguments.usage_errors():
        settings = make_settings(**{name: rest.pop(name) for name in Coding.__annotations__})
        check_block_size(block_size)
    raw_format = arguments.raw_format(raw, rate, channels)
    if any("=" not in tag[1:] for tag in tags):
        raise click.UsageError("a tag is given as KEY=TEXT")
    # A model file is read once, here. A built-in name stands for the model that suits each file's rate.
    choice = model if model in MODEL_NAMES else read_model(model)
    texts = dict(tag.split("=", 1) for tag in tags)
    convert(
        arguments.Request(**rest, also_read=[] if model in MODEL_NAMES else [model]),
        EncodeOptions(settings, choice, verify, raw_format, texts, block_frames=block_size, strip=strip),
    )
