"""Taking a source file apart: its samples go to the coder, and all else into a recipe."""

import sys
from collections.abc import Iterable, Iterator

from rnnadpcm.audio.source import PlainSamples
from rnnadpcm.encoder.source.recipe import RecipeWriter
from rnnadpcm.encoder.source.source_bytes import SourceBytes
from rnnadpcm.format.recipe import uncompressed
from rnnadpcm.format.recipe.steps import literal
from rnnadpcm.settings import Exact
from rnnadpcm.system.frame_queue import FrameQueue

_LITERAL_BYTES = 1 << 22


def split_uncompressed(
    chunks: Iterable[Exact], channels: int, place: PlainSamples, source: SourceBytes, recipe: RecipeWriter
) -> Iterator[Exact]:
    """Pass the chunks on, and compare each with the bytes that it came from."""

    def add_run() -> None:
        samples = waiting.take(run_frames)
        data = source.take(samples.size * place.encoding.width)
        recipe.add(uncompressed.describe(samples, place.encoding, data), data)

    waiting, run_frames = FrameQueue(channels), uncompressed.run_frames(channels)
    add_literals(source, recipe, place.offset)
    for chunk in chunks:
        yield chunk
        waiting.add(chunk)
        while len(waiting) >= run_frames:
            add_run()
    if len(waiting):
        add_run()
    add_literals(source, recipe)


def add_literals(source: SourceBytes, recipe: RecipeWriter, count: int = sys.maxsize) -> None:
    """Add the next `count` bytes, or all that are left."""
    while count and (data := source.take(min(_LITERAL_BYTES, count))):
        recipe.add(literal(data), data)
        count -= len(data)
