"""A block's payload: its channels and their kinds."""

import numpy as np

from .fields import Fields, checksum_of_samples, require
from .kinds import PREDICTED_KINDS
from .predicted_channel import decode_predicted

CONSTANT, COPY = 0, 1


def decode_payload(payload, header, frames):
    fields = Fields(payload)
    samples = np.zeros((frames, header.channels), np.float32)
    kinds = []
    for number in range(header.channels):
        is_last = number == header.channels - 1
        channel = Fields(fields.rest() if is_last else fields.take(fields.unsigned(24)))
        kind = channel.unsigned(8)
        if kind == CONSTANT:
            samples[:, number] = constant(channel.rest(), header.depth)
        elif kind == COPY:
            original = channel.unsigned(8)
            require(original < number and kinds[original] != COPY and not channel.left(), "copy")
            samples[:, number] = samples[:, original]
        else:
            require(kind in PREDICTED_KINDS, "kind")
            checksum = channel.unsigned(32)
            samples[:, number] = decode_predicted(PREDICTED_KINDS[kind], channel.rest(), header, frames)
            require(checksum == checksum_of_samples(samples[:, number]), "checksum of a channel")
        kinds.append(kind)
    return samples


def constant(data, depth):
    require(len(data) <= 4, "constant")
    value = np.frombuffer(data.rjust(4, b"\0"), "<f4")[0]
    require(np.isfinite(value) and not 0 < abs(value) < 2**-126, "constant")
    require(depth == 2 or (-1 <= value < 1 and (float(value) * 2 ** (15, 23)[depth]).is_integer()), "constant")
    return value
