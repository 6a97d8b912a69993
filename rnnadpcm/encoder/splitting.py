"""Taking a source file apart: its samples go to the coder, and all else into a recipe."""

from collections.abc import Iterable, Iterator

from rnnadpcm.audio.source import Stored
from rnnadpcm.encoder.recipe import RecipeWriter
from rnnadpcm.encoder.source_bytes import SourceBytes
from rnnadpcm.format import pcm
from rnnadpcm.format.recipe import uncompressed
from rnnadpcm.format.recipe.steps import literal
from rnnadpcm.system.frame_queue import FrameQueue

_LITERAL_BYTES = 1 << 22


def split_uncompressed(
    chunks: Iterable[pcm.Floats], channels: int, stored: Stored, source: SourceBytes, recipe: RecipeWriter
) -> Iterator[pcm.Floats]:
    """Pass the chunks on, and compare each with the bytes that it came from."""

    def add_run() -> None:
        samples = waiting.take(run_frames)
        data = source.take(samples.size * stored.encoding.width)
        recipe.add(uncompressed.describe(samples, stored.encoding, data), data)

    waiting, run_frames = FrameQueue(channels), uncompressed.run_frames(channels)
    for start in range(0, stored.offset, _LITERAL_BYTES):
        data = source.take(min(_LITERAL_BYTES, stored.offset - start))
        recipe.add(literal(data), data)
    for chunk in chunks:
        yield chunk
        waiting.add(chunk)
        while len(waiting) >= run_frames:
            add_run()
    if len(waiting):
        add_run()
    add_literals(source, recipe)


def add_literals(source: SourceBytes, recipe: RecipeWriter) -> None:
    """Add all the bytes that are left."""
    while data := source.take(_LITERAL_BYTES):
        recipe.add(literal(data), data)
