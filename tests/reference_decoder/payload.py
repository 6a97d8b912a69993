"""format-signal.md, "Payload", "A linked channel" and "Glitches"."""

from types import SimpleNamespace

import numpy as np

from .arithmetic import f32, zeros
from .banded_channel import decode_banded
from .fields import Fields, checksum_of_samples, known, require
from .kinds import PREDICTED_KINDS
from .predicted_channel import FRACTION_BITS, decode_predicted, within_depth
from .range_decoder import RangeDecoder, signed

CONSTANT, COPY, BANDED, LINKED, GLITCHES = 0, 1, 6, 12, 16


def decode_payload(payload, header, frames):
    fields = Fields(payload)
    earlier, glitches = [], {}
    for number in range(header.channels):
        is_last = number == header.channels - 1
        channel = Fields(fields.rest() if is_last else fields.take(fields.unsigned(24)))
        kind = channel.unsigned(8)
        require(header.version > 1 or kind < BANDED, "kind")
        if kind == GLITCHES:
            glitches[number] = read_glitches(channel, header.depth, frames)
            kind = channel.unsigned(8)
        if is_linked := kind == LINKED:
            source, filter_data, kind = channel.unsigned(8), channel.take(channel.unsigned(16)), channel.unsigned(8)
            require(source < number, "source of a link")
        require(kind not in (LINKED, GLITCHES), "inner channel")
        samples = decode_channel(kind, channel, header, frames, earlier)
        if is_linked:
            shared = filtered(earlier[source].samples, RangeDecoder(filter_data), header.depth)
            samples = within_depth(shared + samples, header.depth)
        earlier.append(SimpleNamespace(inner_kind=kind, samples=samples))

    block = np.stack([channel.samples for channel in earlier], axis=1)
    for number, (places, values) in glitches.items():
        block[places, number] = values
    return block


def decode_channel(kind, channel, header, frames, earlier):
    if kind == CONSTANT:
        return np.full(frames, constant(channel.rest(), header.depth))
    if kind == COPY:
        original = channel.unsigned(8)
        require(original < len(earlier) and earlier[original].inner_kind != COPY and not channel.left(), "copy")
        return earlier[original].samples

    known(kind == BANDED or kind in PREDICTED_KINDS, "kind of channel")
    checksum = channel.unsigned(32)
    if kind == BANDED:
        samples = decode_banded(channel.rest(), header, frames)
    else:
        samples = decode_predicted(PREDICTED_KINDS[kind], channel.rest(), header, frames)
    require(checksum == checksum_of_samples(samples), "checksum of a channel")
    return samples


def constant(data, depth):
    require(len(data) <= 4, "constant")
    value = np.frombuffer(data.rjust(4, b"\0"), "<f4")[0]
    require(np.isfinite(value) and not 0 < abs(value) < 2**-126, "constant")
    require(depth == 2 or (-1 <= value < 1 and (float(value) * 2 ** FRACTION_BITS[depth]).is_integer()), "constant")
    return value


def read_glitches(channel, depth, frames):
    places, values = [], []
    for _ in range(channel.unsigned(16)):
        places.append(channel.unsigned(32))
        values.append(constant(channel.take(4), depth))
    require(places and places == sorted(set(places)) and places[-1] < frames, "glitches")
    return places, values


def filtered(x, decoder, depth):
    """Eq. 8a, without the remainder. Returns float64."""
    g, b, reach = map(signed, decoder.list(3))
    require(-100 <= g <= FRACTION_BITS.get(depth, 100) and 0 <= b <= 30 and 0 <= reach <= 1024, "filter")
    taps = [signed(n) for n in decoder.list(2 * reach + 1)]
    require(all(abs(tap) <= 2**24 for tap in taps), "tap")
    a = np.pad(np.clip(np.rint(x.astype(np.float64) * 2.0**g), -(2**24), 2**24).astype(f32), reach)
    sums = zeros(len(x))
    for k, tap in enumerate(taps):
        sums += a[k : k + len(x)] * f32(tap)
    return np.rint(sums.astype(np.float64) * 2.0**-b) * 2.0**-g
