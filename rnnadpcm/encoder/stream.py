"""From audio to a whole stream."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from rnnadpcm.audio.source import Audio, rounded
from rnnadpcm.encoder.bands.split import model_needs
from rnnadpcm.encoder.block import CodedBlock
from rnnadpcm.encoder.source.recipe import RecipeWriter
from rnnadpcm.encoder.spans import MAX_SPAN_SAMPLES, SpanCoder
from rnnadpcm.encoder.targets import bytes_at
from rnnadpcm.encoder.waveform.level import look_ahead_frames
from rnnadpcm.encoder.wide import WideCoder, same_bits
from rnnadpcm.errors import StreamError
from rnnadpcm.format.block import BlockFormat, decode_block
from rnnadpcm.format.container import VERSION, Header, samples_crc
from rnnadpcm.format.container.records import Kind, record_overhead
from rnnadpcm.format.container.tags import pack_tags
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.format.model import ModelChoice, choose_model
from rnnadpcm.format.wide import WIDE_TYPES
from rnnadpcm.measures import Moments, energy
from rnnadpcm.settings import Exact, Settings
from rnnadpcm.system.frame_queue import FrameQueue
from rnnadpcm.system.threads import Progress, run_in_order, thread_count


@dataclass
class Totals:
    """What a stream holds, and how closely it keeps the source's own samples. Energies are sums of squares."""

    frames: int = 0
    size: int = 0
    signal: Moments = field(default_factory=Moments)
    noise_energy: float = 0.0


class _CodedSpan(NamedTuple):
    blocks: list[CodedBlock]
    signal: Moments
    noise_energy: float


_Job = Callable[[], _CodedSpan]


class Encoder:
    """Codes one piece of audio, once: with `write`, or with `push` and `finish` if the caller has the samples.

    The bytes depend neither on which of those is used, nor on how the samples are cut.
    """

    _writer: StreamWriter

    def __init__(
        self,
        audio: Audio,
        settings: Settings,
        model: ModelChoice,
        *,
        verify: bool = False,
        tags: Mapping[str, str] | None = None,
        block_frames: int | None = None,
        recipe: RecipeWriter | None = None,
    ) -> None:
        """`tags` are added to the audio's, and replace those with the same key. Reading the audio fills `recipe`."""
        self._recipe = recipe
        self.totals = Totals()
        self._added_tags = dict(tags or {})
        self._audio, self._settings, self._verify = audio, settings, verify
        self.model = choose_model(model, *model_needs(audio.layout, settings))
        self._layout = audio.layout_for(settings)
        coder = WideCoder if self._layout.depth in WIDE_TYPES else SpanCoder
        self._coder = coder(self._layout, settings, self.model, block_frames)
        self._waiting = FrameQueue(audio.channels)
        self._described: dict[Kind, bytes] = {Kind.TAGS: b"", Kind.METADATA: b""}
        self._opening, self._unpaid_bytes = b"", 0
        self._trailer: dict[Kind, bytes] = {}
        self._taken_frames = self._source_crc = self._decoded_crc = 0

    def push(self, samples: Exact) -> bytes:
        """Take samples as `Audio.exact` gives them, and return the bytes that they complete."""
        return b"".join(self._pack(job()) for job in self._jobs_for(samples))

    def finish(self) -> bytes:
        return b"".join([*(self._pack(job()) for job in self._last_jobs()), *self._closing()])

    def write(self, file: IO[bytes], threads: int | None = None, progress: Progress | None = None) -> Totals:
        """Code all the audio's own samples."""
        audio = self._audio
        threads = thread_count(threads, self._coder.span_frames * audio.channels)
        with closing(run_in_order(self._all_jobs(), threads, live=audio.live)) as spans:
            for span in spans:
                file.write(self._pack(span))
                file.flush()
                if progress:
                    expected = audio.expected_frames
                    progress(self.totals.frames / audio.rate, expected / audio.rate if expected else None)
        for record in self._closing():
            file.write(record)
        file.flush()
        return self.totals

    def _all_jobs(self) -> Iterator[_Job]:
        for samples in self._audio.exact(self._settings):
            yield from self._jobs_for(samples)
        yield from self._last_jobs()

    def _jobs_for(self, samples: Exact) -> Iterator[_Job]:
        self._waiting.add(samples)
        while len(self._waiting) >= self._coder.span_frames + max(self._shortest_last_span, self._look_ahead):
            yield self._take_span(self._coder.span_frames)

    def _last_jobs(self) -> Iterator[_Job]:
        """At least one, so that even no audio makes a stream."""
        while len(self._waiting) >= self._coder.span_frames + self._shortest_last_span:
            yield self._take_span(self._coder.span_frames)
        yield self._take_span(len(self._waiting))

    @property
    def _shortest_last_span(self) -> int:
        """A target is hard to meet in a short span, so a shorter rest joins the span before it."""
        return self._coder.span_frames // 2 if self._coder.span_frames > self._coder.block_frames else 1

    @property
    def _look_ahead(self) -> int:
        return min(look_ahead_frames(self._layout.rate), MAX_SPAN_SAMPLES // self._layout.channels)

    def _take_span(self, frames: int) -> _Job:
        source, depth = self._waiting.take(frames), self._layout.depth
        samples, following = rounded(source, depth), rounded(self._waiting.peek(self._look_ahead), depth)
        self._source_crc = samples_crc(samples, self._source_crc)
        if not self._taken_frames:
            self._open()
        first, size, last = self._taken_frames, self._coder.block_frames, not len(following)
        self._taken_frames += frames
        alone = last and self._taken_frames <= size
        overhead = self._closing_bytes() if last else self._opening_share(frames)
        for start in range(first, first + frames, size):
            overhead += self._writer.block_overhead(start // size, min(size, first + frames - start), only=alone)
        return partial(
            self._code, source, self._coder.prepare(samples, overhead, following, source) if frames else list
        )

    def _make_header(self) -> Header:
        model = self.model
        return Header(
            layout=self._layout,
            sample_format=self._audio.sample_format,
            block_frames=self._coder.block_frames,
            settings=self._settings,
            salt=self._source_crc & 0xFFFF,
            model_ident=model.ident,
            model_data=b"" if model.builtin else model.to_bytes(),
            original=self._recipe.original if self._recipe else None,
        )

    def _open(self) -> None:
        """The header waits for the first span, from which it takes its salt."""
        self._writer = StreamWriter(self._make_header())
        sides = (self._writer.side(kind, body) for kind, body in self._news().items())
        self._opening = self._writer.packed_header + b"".join(sides)
        self._unpaid_bytes = len(self._opening)

    def _news(self) -> dict[Kind, bytes]:
        """The tags and the metadata, where they have changed. A pipe shows some only after its audio."""
        now = {Kind.TAGS: pack_tags(self._audio.tags | self._added_tags), Kind.METADATA: self._audio.packed_extras()}
        before, self._described = self._described, now
        return {kind: body for kind, body in now.items() if body != before[kind]}

    def _opening_share(self, frames: int) -> int:
        """At a bit rate, long tags or a model are paid for over several spans, each with at most half its bytes."""
        share = self._unpaid_bytes
        if self._settings.mode == "bitrate":
            share = min(share, int(bytes_at(self._settings.value, frames, self._layout.rate) / 2))
        self._unpaid_bytes -= share
        return share

    def _closing_bytes(self) -> int:
        self._trailer = self._news()
        trailer_bytes = sum(len(body) + record_overhead(len(body)) for body in self._trailer.values())
        return self._unpaid_bytes + trailer_bytes + self._writer.end_overhead(self._taken_frames, trailer_bytes)

    def _code(self, source: Exact, job: Callable[[], list[CodedBlock]]) -> _CodedSpan:
        blocks, signal, noise_energy = job(), Moments(), 0.0
        for start, block in zip(range(0, len(source), self._coder.block_frames), blocks, strict=True):
            wanted = source[start : start + len(block.decoded)]
            if self._settings.mode != "lossless":
                signal = signal.then(Moments.of(wanted))
                noise_energy += energy(np.subtract(wanted, block.decoded, dtype=np.float64))
            if self._verify:
                self._check(block, wanted)
        return _CodedSpan(blocks, signal, noise_energy)

    def _check(self, block: CodedBlock, wanted: Exact) -> None:
        try:
            decoded = decode_block(block.payload, len(block.decoded), BlockFormat(VERSION, self._layout, self.model))
        except StreamError as error:
            raise StreamError(f"verification failed: {error}") from error
        expected = rounded(wanted, self._layout.depth) if self._settings.mode == "lossless" else block.decoded
        if not (
            same_bits(decoded, expected) if self._layout.depth in WIDE_TYPES else np.array_equal(decoded, expected)
        ):
            raise StreamError("verification failed: a block does not decode to the samples that it should")

    def _pack(self, span: _CodedSpan) -> bytes:
        totals = self.totals
        records = [] if totals.size else [self._opening]
        for payload, decoded in span.blocks:
            records.append(self._writer.block(len(decoded), payload))
            self._decoded_crc = samples_crc(decoded, self._decoded_crc)
            totals.frames += len(decoded)
        totals.signal = totals.signal.then(span.signal)
        totals.noise_energy += span.noise_energy
        return self._counted(b"".join(records))

    def _closing(self) -> Iterator[bytes]:
        writer, recipe, frames = self._writer, self._recipe, self.totals.frames
        for kind, body in self._trailer.items():
            yield self._counted(writer.side(kind, body))
        for body in recipe.finish(writer.header, frames) if recipe else ():
            yield self._counted(writer.side(Kind.RECIPE, body))
        yield self._counted(writer.end(frames, self._source_crc, self._decoded_crc, recipe.file_crc if recipe else 0))

    def _counted(self, data: bytes) -> bytes:
        self.totals.size += len(data)
        return data


def encoder_class(settings: Settings) -> type[Encoder]:
    if settings.latency is None:
        return Encoder
    from rnnadpcm.encoder.live import LiveEncoder

    return LiveEncoder
