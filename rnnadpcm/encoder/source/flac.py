"""Taking a FLAC file apart: its samples go to the coder, and plans for writing its frames again into a recipe."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from rnnadpcm.audio.source import FlacFrames
from rnnadpcm.encoder.range_writer import MOST_BYTES_A_NUMBER, RangeWriter
from rnnadpcm.encoder.source.recipe import RecipeWriter
from rnnadpcm.encoder.source.source_bytes import SourceBytes
from rnnadpcm.encoder.source.splitting import add_literals
from rnnadpcm.errors import AudioError, DamagedError
from rnnadpcm.format.kernels.flac_memory import CONTEXTS, WORK
from rnnadpcm.format.kernels.memory import CODER
from rnnadpcm.format.range_reader import new_tallies
from rnnadpcm.format.recipe import flac
from rnnadpcm.format.recipe.steps import Packing, Step, literal
from rnnadpcm.runtime.arrays import F8, I4, I8, U1, U8
from rnnadpcm.runtime.loader import Kernel
from rnnadpcm.settings import Exact
from rnnadpcm.system.frame_queue import FrameQueue

RUN_FRAMES = 1 << 17
"""Twice the largest FLAC frame. Each run's plan starts afresh, which costs about 30 bytes."""
_MOST_FIELDS = 1 << 20
"""More than the largest frame has: two for each of 2^15 partitions in 8 channels."""

_PARSE = Kernel("rnnadpcm.encoder.kernels.flac_parser", "parse", (WORK, U8, I4, I4, I8, F8))
_PUT_FIELDS = Kernel("rnnadpcm.encoder.kernels.flac_parser", "put_fields", (CODER, U1, I4, I4))


def split_flac(
    chunks: Iterable[Exact], channels: int, place: FlacFrames, source: SourceBytes, recipe: RecipeWriter
) -> Iterator[Exact]:
    """Pass the chunks on, and raise AudioError unless the frames that they came from can be written again."""
    add_literals(source, recipe, place.offset)
    frames = _Frames(channels, place.bits, source, recipe)
    for chunk in chunks:
        yield chunk
        frames.waiting.add(chunk)
        while len(frames.waiting) >= RUN_FRAMES:
            frames.add_run()
    while len(frames.waiting):
        frames.add_run()
    if frames.unparsed:
        recipe.add(literal(frames.unparsed), frames.unparsed)
    add_literals(source, recipe)


class _Frames:
    """Follows a file's FLAC frames behind the reader of its samples."""

    def __init__(self, channels: int, bits: int, source: SourceBytes, recipe: RecipeWriter) -> None:
        self.waiting, self.unparsed = FrameQueue(channels), b""
        self._bits, self._source, self._recipe = bits, source, recipe

    def add_run(self) -> None:
        samples = self.waiting.peek(RUN_FRAMES)
        for enough in (samples.size * self._bits // 8, flac.MAX_RUN_BYTES):
            self.unparsed += self._source.take(max(enough - len(self.unparsed), 0))
            with suppress(DamagedError):
                frames, size, plan = make_plan(self.unparsed[:enough], samples, self._bits)
                data = self.unparsed[:size]
                if frames and flac.write_frames(samples[:frames], plan) == data:
                    self._recipe.add(Step(Packing.FLAC, frames, plan), data)
                    self.waiting.take(frames)
                    self.unparsed = self.unparsed[size:]
                    return
        raise AudioError("the FLAC file cannot be rebuilt from its samples")


def make_plan(data: bytes, samples: Exact, bits: int) -> tuple[int, int, bytes]:
    """For the whole FLAC frames that both start with: how many frames of samples, how many bytes, and their plan."""
    words = np.frombuffer(data.ljust(8 * flac.word_count(len(data)), b"\0"), ">u8").astype(U8)
    work, fields = flac.fresh_work(samples.shape[1], bits, len(data)), np.empty(2 * _MOST_FIELDS, I4)
    _PARSE(work, words, fields, flac.integers_of(samples, bits), *flac.fresh_scratch())
    frames, position, field_count = work[["frames", "position", "field_count"]].item()
    writer = RangeWriter()
    writer.numbers([bits, position // 8 + 1])
    room = writer.reserve(MOST_BYTES_A_NUMBER * field_count)
    _PUT_FIELDS(writer.coder, room, new_tallies(CONTEXTS), fields[: 2 * field_count])
    return frames, position // 8, writer.finish()
