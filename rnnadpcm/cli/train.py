"""rnnadpcm train"""

from collections.abc import Sequence

import click
import numpy as np

from rnnadpcm.cli import arguments, messages
from rnnadpcm.corpus.walk import find_recordings
from rnnadpcm.format.model import choose_model
from rnnadpcm.system.outputs import open_output, refuse_inputs
from rnnadpcm.training.pieces import sample_corpus
from rnnadpcm.training.train import Gain, measure_gain, train


@click.command("train", short_help="Fit a model to your own speech.")
@click.argument("paths", nargs=-1, required=True, metavar="INPUT...")
@click.option("-o", "--output", required=True, metavar="FILE", help="The model file to write.")
@click.option("-f", "--force", is_flag=True, help="Replace the output if it exists.")
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    metavar="N",
    help="The same seed and audio give the same model.",
)
@click.option("--from-scratch", is_flag=True, help="Start from random weights, not from the built-in model's.")
@arguments.raw_input
@arguments.jobs
@arguments.quiet
def command(
    paths: Sequence[str],
    output: str,
    force: bool,
    seed: int,
    from_scratch: bool,
    raw: str | None,
    rate: int | None,
    channels: int | None,
    jobs: int | None,
    quiet: bool,
) -> None:
    """Fit a model to the speech in folders or files, for encode --model. Most users need none.

    Some files are held back, and the last line says whether the model beats the built-in one on those. Every stream
    carries its model, so that decode needs no file. A model therefore pays only on long recordings.

    \b
    Examples:
      rnnadpcm train calls/ -o calls.rnam
      rnnadpcm encode --model calls.rnam call.wav call.rna
    """
    raw_format = arguments.raw_format(raw, rate, channels)
    files = [entry.path for entry in find_recordings(paths)]
    refuse_inputs(output, files)
    rng = np.random.default_rng(seed)
    with arguments.output_file(output) as target, open_output(target or output, overwrite=force) as opened:
        sample = sample_corpus(files, rng, messages.warning, raw_format)
        with messages.progress_bar(quiet=quiet) as progress:
            model = train(
                choose_model("rnn", sample.training[0].rate), sample.training, rng, from_scratch, jobs, progress
            )
        gain = measure_gain(model, sample)
        opened.file.write(model.to_bytes())
    if not quiet:
        held_back = messages.count(len({piece.file for piece in sample.held_back}), "held-back file")
        messages.say(f"{output}: {len(model.to_bytes()):,} bytes, tried on {held_back}")
        messages.say(_verdict(gain))


def _verdict(gain: Gain) -> str:
    sizes = f"{-gain.with_model:+.1f}% with the model in each stream ({-gain.audio_alone:+.1f}% without)"
    if gain.with_model > 0:
        return f"a gain over the built-in model: at the same SNR, the size is {sizes}"
    pays = f"; it pays on streams of over {messages.duration(gain.pays_after_s)}" if gain.pays_after_s else ""
    return f"no gain over the built-in model: at the same SNR, the size is {sizes}{pays}"
