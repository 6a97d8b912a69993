"""rnnadpcm encode"""

from typing import Any

import click

from rnnadpcm.cli import arguments
from rnnadpcm.cli.convert import convert
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.format.model import MODEL_NAMES, read_model
from rnnadpcm.settings import DEFAULT_EFFORT, DEFAULT_QUALITY, Coding, check_block_size, make_settings


@click.command("encode", short_help="Compress audio files, folders or a pipe.")
@click.argument("paths", nargs=-1, metavar="INPUT [OUTPUT]")
@click.option("--quality", type=float, metavar="0..10", help=f"Constant quality.  [default: {DEFAULT_QUALITY:g}]")
@click.option("--bitrate", type=float, metavar="KBPS", help="At most this mean rate, with every byte counted.")
@click.option("--snr", type=float, metavar="DB", help="At least this signal-to-noise ratio in each channel.")
@click.option("--max-error", type=float, metavar="N", help="No sample is off by more than N 16- or 24-bit steps.")
@click.option("--lossless", is_flag=True, help="Keep the file itself, byte for byte.")
@click.option("--bits", type=int, metavar="2..5", help="Classical ADPCM: this many bits for every sample.")
@click.option("--latency", type=float, metavar="MS", help="Live: send a packet for each MS of audio, 5 to 1000.")
@click.option(
    "--effort", type=int, default=DEFAULT_EFFORT, show_default=True, metavar="1..5", help="How hard to search."
)
@click.option("--tune", type=click.Choice(["perceptual", "snr"]), help="Shape the noise for listening, or for SNR.")
@click.option("--model", default="rnn", show_default=True, metavar="NAME|FILE", help="rnn, paper or a trained model.")
@click.option("--block-size", type=int, metavar="FRAMES", help="Shorter blocks make excerpts quicker, and cost bits.")
@click.option("--verify", is_flag=True, help="Decode the stream before keeping it.")
@click.option("--tag", "tags", multiple=True, metavar="KEY=TEXT", help="Add a tag. May be repeated.")
@click.option("--strip", is_flag=True, help="Leave out the source's tags and all its other metadata.")
@arguments.raw_input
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
    """Compress a file, a folder, a tar or a pipe (-). With -o DIR, every argument is an input.

    The default is lossy: about 12 kbit/s at 8 kHz and 24 at 16 kHz. Give at most one of --quality, --bitrate,
    --snr, --max-error, --lossless and --bits. Inputs are never changed, and a run on a folder resumes.

    \b
    Examples:
      rnnadpcm encode talk.wav                      # writes talk.wav.rna
      rnnadpcm encode --bitrate 16 talk.wav talk.rna
      rnnadpcm encode --lossless --verify corpus/ archive/
      rnnadpcm encode archive/ small/               # a lossy copy of a lossless archive
      rnnadpcm encode shard.tar.gz small.tar
      rnnadpcm encode *.flac -o streams/
      sox talk.aiff -t wav - | rnnadpcm encode - talk.rna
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
