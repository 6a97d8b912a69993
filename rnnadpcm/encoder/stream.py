"""From audio to a whole stream."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from rnnadpcm.audio.source import Audio
from rnnadpcm.encoder.level import look_ahead_frames
from rnnadpcm.encoder.spans import CodedBlock, SpanCoder
from rnnadpcm.encoder.targets import bytes_at
from rnnadpcm.errors import StreamError
from rnnadpcm.format import container
from rnnadpcm.format.block import BlockFormat, decode_block
from rnnadpcm.format.container import End, Header
from rnnadpcm.format.model import Model
from rnnadpcm.settings import Samples, Settings
from rnnadpcm.system.frame_queue import FrameQueue
from rnnadpcm.system.threads import Progress, run_in_order, thread_count


@dataclass
class Totals:
    """What a stream holds, and how closely. Energies are sums of squares."""

    frames: int = 0
    size: int = 0
    signal_energy: float = 0.0
    noise_energy: float = 0.0


class _CodedSpan(NamedTuple):
    blocks: list[CodedBlock]
    signal_energy: float
    noise_energy: float


class Encoder:
    """Codes one piece of audio, once."""

    _header: Header
    _packed_header: bytes

    def __init__(
        self,
        audio: Audio,
        settings: Settings,
        model: Model,
        *,
        verify: bool = False,
        tags: Mapping[str, str] | None = None,
        block_frames: int | None = None,
    ) -> None:
        """`tags` are added to the audio's, and replace those with the same key."""
        self._added_tags = dict(tags or {})
        self._audio, self._settings, self._model, self._verify = audio, settings, model, verify
        self._layout = audio.layout
        self._coder = SpanCoder(self._layout, settings, model, block_frames)
        self._source_crc = 0

    def write(self, file: IO[bytes], threads: int | None = None, progress: Progress | None = None) -> Totals:
        audio, totals = self._audio, Totals()
        threads = thread_count(threads, self._coder.span_frames * audio.channels)
        number = decoded_crc = blocks_crc = 0
        with closing(run_in_order(self._jobs(), threads, live=audio.live)) as spans:
            for span in spans:
                seed = container.seed_of(self._packed_header)
                records = [] if totals.size else [self._packed_header]
                for payload, decoded in span.blocks:
                    records.append(container.pack_block(self._header, seed, number, len(decoded), payload))
                    blocks_crc = zlib.crc32(container.crc_of(records[-1]), blocks_crc)
                    decoded_crc = container.samples_crc(decoded, decoded_crc)
                    totals.frames += len(decoded)
                    number += 1
                totals.size += _send(file, b"".join(records))
                totals.signal_energy += span.signal_energy
                totals.noise_energy += span.noise_energy
                if progress:
                    expected = audio.expected_frames
                    progress(totals.frames / audio.rate, expected / audio.rate if expected else None)
        end = End(totals.frames, self._source_crc, decoded_crc, blocks_crc)
        totals.size += _send(file, container.pack_end(end, seed))
        if audio.tags | self._added_tags != self._header.tags:
            audio.warnings.append("tags that follow long audio cannot be kept from a pipe; give the file by name")
        return totals

    def _jobs(self) -> Iterator[Callable[[], _CodedSpan]]:
        """One for each span, and at least one. The header is made when the first span has been read."""
        coder, number, header_bytes_left = self._coder, 0, 0
        chunks = self._audio.samples(lossless=self._settings.mode == "lossless")
        shortest_last = coder.span_frames // 2 if coder.span_frames > coder.block_frames else 1
        ahead = look_ahead_frames(self._layout.rate)
        for samples, following in _cut_spans(chunks, self._layout.channels, coder.span_frames, shortest_last, ahead):
            self._source_crc = container.samples_crc(samples, self._source_crc)
            if number == 0:
                self._make_header()
                header_bytes_left = len(self._packed_header)
            if len(following):
                overhead = self._header_share(header_bytes_left, len(samples))
                header_bytes_left -= overhead
            else:
                overhead = header_bytes_left + container.END_BYTES
            for start in range(0, len(samples), coder.block_frames):
                frames = min(coder.block_frames, len(samples) - start)
                overhead += container.block_overhead(self._header, number, frames)
                number += 1
            yield partial(self._code, samples, coder.prepare(samples, overhead, following) if len(samples) else list)

    def _header_share(self, bytes_left: int, frames: int) -> int:
        """At a bit rate, long tags or a model are paid for over several spans, each with at most half its bytes."""
        if self._settings.mode != "bitrate":
            return bytes_left
        return min(bytes_left, int(bytes_at(self._settings.value, frames, self._layout.rate) / 2))

    def _make_header(self) -> None:
        model = self._model
        self._header = Header(
            layout=self._layout,
            sample_format=self._audio.sample_format,
            block_frames=self._coder.block_frames,
            settings=self._settings,
            salt=self._source_crc & 0xFFFF,
            model_ident=model.ident,
            model_data=b"" if model.builtin else model.to_bytes(),
            tags=self._audio.tags | self._added_tags,
        )
        self._packed_header = container.pack_header(self._header)

    def _code(self, samples: Samples, job: Callable[[], list[CodedBlock]]) -> _CodedSpan:
        blocks, signal_energy, noise_energy = job(), 0.0, 0.0
        for start, block in zip(range(0, len(samples), self._coder.block_frames), blocks, strict=True):
            signal = samples[start : start + len(block.decoded)].astype(np.float64)
            noise = signal - block.decoded
            signal_energy += float(np.einsum("ij,ij->", signal, signal))
            noise_energy += float(np.einsum("ij,ij->", noise, noise))
            if self._verify:
                self._check(block, noise_energy)
        return _CodedSpan(blocks, signal_energy, noise_energy)

    def _check(self, block: CodedBlock, noise_energy: float) -> None:
        try:
            decoded = decode_block(
                block.payload, len(block.decoded), BlockFormat(container.VERSION, self._layout, self._model)
            )
        except StreamError as error:
            raise StreamError(f"verification failed: {error}") from error
        if not np.array_equal(decoded, block.decoded) or (self._settings.mode == "lossless" and noise_energy):
            raise StreamError("verification failed: a block does not decode to the samples that it should")


def _send(file: IO[bytes], data: bytes) -> int:
    file.write(data)
    file.flush()
    return len(data)


def _cut_spans(
    chunks: Iterable[Samples], channels: int, frames: int, shortest: int, ahead: int
) -> Iterator[tuple[Samples, Samples]]:
    """Spans of `frames`, each with up to `ahead` frames that follow. The last absorbs a rest under `shortest`."""
    queue, chunks = FrameQueue(channels), iter(chunks)
    while queue.fill(chunks, frames + max(shortest, ahead)) or len(queue) >= frames + shortest:
        yield queue.take(frames), queue.peek(ahead)
    yield queue.take(len(queue)), queue.peek(0)
