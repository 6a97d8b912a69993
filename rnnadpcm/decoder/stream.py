"""From a stream to samples: all of it, or an excerpt."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial

from rnnadpcm.audio.metadata.model import Metadata, parse_extras
from rnnadpcm.audio.source import clipping_warning
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import DamagedError, SettingsError
from rnnadpcm.format import pcm
from rnnadpcm.format.block import BlockFormat, decode_block
from rnnadpcm.format.container import Block, Header
from rnnadpcm.format.model import Model, builtin_model
from rnnadpcm.settings import Samples
from rnnadpcm.system.threads import run_in_order, thread_count


def model_of(header: Header) -> Model:
    if not header.model_data:
        return builtin_model(header.model_ident)
    model = Model.from_bytes(header.model_data)
    if model.ident != header.model_ident:
        raise DamagedError("the stream's model is not the one that its header names")
    return model


class Decoder:
    """Decodes frames `start` to `stop` of one channel or of all, reading only the blocks that hold them."""

    def __init__(
        self,
        reader: StreamReader,
        start: int = 0,
        stop: int | None = None,
        channel: int | None = None,
        header: Header | None = None,
    ):
        self.reader, self.header = reader, header or reader.header
        self.frames_given = 0
        self.start, self.stop = start, stop
        self.warnings: list[str] = []
        count = self.header.layout.channels
        if channel is not None and channel not in range(count):
            raise SettingsError(f"there is no channel {channel}: the stream has {count}, numbered from 0")
        self.channels = count if channel is None else 1
        self._wanted = None if channel is None else [channel]
        if not self.header.stored:
            self._form = BlockFormat(self.header.version, self.header.layout, model_of(self.header))

    @property
    def frames(self) -> int | None:
        """How many will come, which a pipe does not tell."""
        return None if self.reader.source.size is None else self.within(self.reader.end.frames)

    @property
    def tags(self) -> dict[str, str]:
        return self.reader.tags

    def described(self) -> Metadata:
        """A new copy of the tags and the extras. A pipe shows those of a recipe only at its end."""
        if self.header.restores:
            from rnnadpcm.decoder.source_metadata import source_metadata

            source = source_metadata(self.reader)
            return Metadata(tags=self.tags, extras=source.extras, unread=source.unread)
        return Metadata(tags=self.tags, extras=parse_extras(self.reader.metadata))

    def within(self, frames: int) -> int:
        """How many frames the excerpt has, if the stream has this many."""
        return len(range(frames)[self.start : self.stop])

    def check(self) -> None:
        """Raise now if a file's bytes would stop the decoding later."""
        if self.reader.source.size is not None:
            self.reader.check(self.start, self.stop)

    def pieces(self, threads: int | None = None, *, to_integers: bool = False) -> Generator[Samples, None, None]:
        """`to_integers` says that the caller will round them, so that what that clips is warned of."""
        clipped = 0
        with closing(self._decoded(threads)) as pieces:
            for piece in pieces:
                clipped += self.count_clipped(piece) if to_integers else 0
                self.frames_given += len(piece)
                yield piece
        if clipped:
            self.warnings.append(clipping_warning(clipped))

    def count_clipped(self, samples: Samples) -> int:
        """How many of these decoded samples lie beyond an integer's range."""
        return pcm.count_clipped(samples) if self.header.layout.is_float else 0

    def _decoded(self, threads: int | None) -> Generator[Samples, None, None]:
        if self.header.packet_frames and self.reader.source.size is None:
            return self._as_they_arrive()
        threads = thread_count(threads, self.header.block_frames * self.channels)
        return run_in_order(self._jobs(), threads, live=self.reader.source.size is None)

    def arrivals(self) -> Generator[Samples | None, None, None]:
        """For a pipe: all its samples, and None whenever more bytes are needed than its input has at hand."""
        from rnnadpcm.decoder.arriving import arrivals

        return arrivals(self.reader, self._form.model, self._decode)

    def _as_they_arrive(self) -> Generator[Samples, None, None]:
        source, frames = self.reader.source, 0
        for packet in self.arrivals():
            if packet is not None:
                if len(wanted := self._excerpt(frames, packet)):
                    yield wanted if self._wanted is None else wanted[:, self._wanted]
                frames += len(packet)
            elif not source.await_more():
                raise DamagedError(f"the stream is cut or damaged at {frames / self.header.layout.rate:.2f} s")

    def _jobs(self) -> Iterator[Callable[[], Samples]]:
        return (partial(self._decode, block) for block in self.reader.blocks(self.start, self.stop))

    def _decode(self, block: Block) -> Samples:
        stop = None if self.stop is None else self.stop - block.number * self.header.block_frames
        if self.header.packet_frames:
            from rnnadpcm.format.packets.decoding import decode_packets

            samples = decode_packets(block.payload, block.frames, self.header, self._form.model)
            samples = samples if self._wanted is None else samples[:, self._wanted]
        else:
            samples = decode_block(block.payload, block.frames, self._form, self._wanted, stop)
        return self._excerpt(block.number * self.header.block_frames, samples)

    def _excerpt(self, first: int, samples: Samples) -> Samples:
        """What is wanted of the samples that start at frame `first`."""
        return samples[max(0, self.start - first) : None if self.stop is None else max(0, self.stop - first)]
