"""format-packets.md: the blocks of a live stream."""

import numpy as np

from .arithmetic import zeros
from .fields import checksum_of_samples, require
from .kinds import PREDICTED_KINDS, FixedRate, Lossy, step_of, unit_of
from .predicted_channel import RUN_IN, Strand, to_samples
from .range_decoder import RangeDecoder, fresh_contexts, signed

GO_ON, SILENCE, COPY, START = 1, 2, 3, 4


def decode_live_block(stream, header, start):
    """Read the packets, and the tail up to its checksum. The block began at position `start`."""
    first_packet = stream.position
    channels = [Channel(header) for _ in range(header.channels)]
    lengths = fresh_contexts()
    samples = zeros(0, header.channels)
    frames = header.packet_frames
    while frames == header.packet_frames and len(samples) < header.block_frames:
        ahead = stream.data[stream.position :]
        decoder = RangeDecoder(ahead)
        if stream.position == first_packet:
            segment, left_over = divmod(header.packet_frames, *decoder.list(1))
            require(not left_over and segment * 2**15 >= header.block_frames, "segments in a packet")
        if (n := decoder.number(lengths)) > 1:
            frames = n - 2
            require(frames < header.packet_frames, "frames of a packet")
        for done in range(0, frames, segment):
            parts = []
            for channel in channels:
                parts.append(channel.read_part(decoder, min(segment, frames - done), parts))
            samples = np.concatenate([samples, np.transpose(parts)])
        stream.take(packet_size(decoder, ahead, checksum_of_samples(samples)))

    tail = stream.position
    require(tail - first_packet <= header.channels * (12 * header.block_frames + 1024), "size of the packets")
    require(stream.take(2) == b"\xb5\x51" and stream.unsigned(32) == len(samples) > 0, "tail")
    require(stream.unsigned(32) == tail - start, "distance")
    return samples


def packet_size(decoder, data, check):
    """Check "The end of a packet"."""
    p = decoder.bytes_passed
    window = int.from_bytes(data[p : p + 8].ljust(8, b"\0"), "big") >> 1
    base = (window - decoder.low) % 2**63
    for n in range(3):
        cell = 2 ** (63 - 8 * n)
        first, stop = -(-base // cell), (base + decoder.range) // cell
        if first < stop:
            break
    require((base + decoder.low) // cell == first + check % (stop - first), "end of a packet")
    return p + n


class LiveLossy(Lossy):
    """The lossy kind, with its one list. Each segment sets `step`."""

    def __init__(self, decoder, length):
        self.unit = unit_of(*decoder.list(1))

    def step_at(self, t):
        return self.step


class Channel:
    """What carries on from one of a channel's parts to the next."""

    def __init__(self, header):
        self.header = header
        self.actions = {action: fresh_contexts() for action in (GO_ON, SILENCE, COPY, START)}
        self.rung_changes = fresh_contexts()
        self.action, self.rung, self.strand = GO_ON, 0, None

    def read_part(self, decoder, frames, earlier_parts):
        self.action = decoder.number(self.actions[self.action])
        require(self.action <= START, "action")
        if self.action == SILENCE:
            return zeros(frames)
        if self.action == COPY:
            require(earlier_parts, "copy")
            return earlier_parts[-1]
        if self.action == START:
            self.start(decoder)
        require(self.strand, "action")

        kind = self.strand.kind
        if isinstance(kind, Lossy):
            self.rung += signed(decoder.number(self.rung_changes))
            kind.step = step_of(self.rung, 1, kind.unit)
        if isinstance(kind, FixedRate) and self.action == START:
            self.strand.run(decoder, RUN_IN)
        return to_samples(self.strand.run(decoder, frames), 0, self.shift, self.header.depth)

    def start(self, decoder):
        shift, number = decoder.list(2)
        self.shift = signed(shift) + 15
        require(-113 <= self.shift <= 100 and number in PREDICTED_KINDS, "start")
        read_kind = LiveLossy if PREDICTED_KINDS[number] is Lossy else PREDICTED_KINDS[number]
        self.strand = Strand(read_kind(decoder, 65536), self.header.model, RUN_IN + self.header.block_frames)
