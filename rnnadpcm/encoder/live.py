"""From audio to a stream, a packet at a time."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np

from rnnadpcm.audio.source import Audio, rounded
from rnnadpcm.encoder.packets.coder import PacketCoder
from rnnadpcm.encoder.stream import Encoder, Totals
from rnnadpcm.errors import StreamError
from rnnadpcm.format.container import Header, samples_crc
from rnnadpcm.format.model import Model, ModelChoice
from rnnadpcm.format.packets.decoding import decode_packets
from rnnadpcm.measures import Moments, energy
from rnnadpcm.settings import Exact, Layout, Samples, Settings
from rnnadpcm.system.threads import Progress

_REHEARSED_PACKETS = 5
"""Enough for the level tracker to run."""


@functools.lru_cache(8)
def _rehearse(rate: int, model: Model) -> None:
    """Load the kernels and make the tables now, so that the first packet is as quick as the rest."""
    coder = PacketCoder(Layout(rate, 1, "16"), Settings(latency=20), model)
    for _ in range(_REHEARSED_PACKETS):
        coder.code(np.full((coder.packet_frames, 1), 0.5, np.float32))


class LiveEncoder(Encoder):
    """Gives each packet's bytes as soon as it has its last sample."""

    def __init__(
        self, audio: Audio, settings: Settings, model: ModelChoice, *, block_frames: int | None = None, **options: Any
    ) -> None:
        super().__init__(audio, settings, model, **options)
        self._packets = PacketCoder(self._layout, settings, self.model, block_frames)
        _rehearse(self._layout.rate, self.model)
        self._block: list[tuple[Exact, Samples, bytes]] = []
        """Each packet of the open block: its source, what it decodes to, and its bytes."""

    def push(self, samples: Exact) -> bytes:
        return b"".join(self._whole_packets(samples))

    def finish(self) -> bytes:
        rest = self._waiting.take(len(self._waiting))
        last = self._code_packet(rest) if len(rest) or self._block else self._counted(self._opening_bytes())
        self._trailer = self._news()
        return last + b"".join(self._closing())

    def write(self, file: IO[bytes], threads: int | None = None, progress: Progress | None = None) -> Totals:
        audio = self._audio
        for samples in audio.exact(self._settings):
            for packet in self._whole_packets(samples):
                file.write(packet)
                if audio.live:
                    file.flush()
            if progress:
                expected = audio.expected_frames
                progress(self._taken_frames / audio.rate, expected / audio.rate if expected else None)
        file.write(self.finish())
        file.flush()
        return self.totals

    def _make_header(self) -> Header:
        packets = self._packets
        return replace(super()._make_header(), block_frames=packets.block_frames, packet_frames=packets.packet_frames)

    def _opening_bytes(self) -> bytes:
        if self.totals.size:
            return b""
        self._open()
        self._packets.owe(len(self._opening))
        return self._opening

    def _whole_packets(self, samples: Exact) -> Iterator[bytes]:
        self._waiting.add(samples)
        while len(self._waiting) >= self._packets.packet_frames:
            yield self._code_packet(self._waiting.take(self._packets.packet_frames))

    def _code_packet(self, source: Exact) -> bytes:
        samples = rounded(source, self._layout.depth)
        self._source_crc = samples_crc(samples, self._source_crc)
        self._taken_frames += len(samples)
        data = self._opening_bytes() + (b"" if self._block else self._writer.block_head())
        packet = self._packets.code(samples)
        self._block.append((source, packet.decoded, packet.data))
        return self._counted(data + packet.data + (self._close_block() if packet.ends_block else b""))

    def _close_block(self) -> bytes:
        sources, decodeds, packets = zip(*self._block, strict=True)
        source, decoded, payload = np.concatenate(sources), np.concatenate(decodeds), b"".join(packets)
        self._block.clear()
        totals, noise_energy = self.totals, energy(np.subtract(source, decoded, dtype=np.float64))
        if self._verify:
            again = decode_packets(payload, len(decoded), self._writer.header, self.model)
            if not np.array_equal(again, decoded) or (self._settings.mode == "lossless" and noise_energy):
                raise StreamError("verification failed: a block does not decode to the samples that it should")
        totals.frames, totals.signal = totals.frames + len(decoded), totals.signal.then(Moments.of(source))
        totals.noise_energy += noise_energy
        self._decoded_crc = samples_crc(decoded, self._decoded_crc)
        return self._writer.block_tail(len(decoded), payload)
