"""Fuzzes the decoder of packets, which must give the same samples and the same verdict wherever its bytes are cut.

An input is a byte that chooses a live stream's header, a byte for the size of the pieces, and one block's packets.
"""

from dataclasses import replace
from unittest import mock

import numpy as np
from fuzzing import assert_finite, fuzz, rnnadpcm, short_streams

from rnnadpcm.decoder.stream import model_of
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.format.packets import framing
from rnnadpcm.format.packets.decoding import BlockDecoder
from rnnadpcm.system.inputs import open_input

MOST_PACKETS = 24
"""In a block, since a few bytes can stand for any number of silent ones."""
SMALLEST_PIECE = 3


def decoded(header, data, size):
    decoder = BlockDecoder(header, model_of(header))
    try:
        for start in range(0, len(data), size):
            if not decoder.ended:
                decoder.add(data[start : start + size])
    except rnnadpcm.DamagedError:
        return decoder.take(), "damaged"
    return decoder.take(), decoder.ended


def test_one(data):
    choice, size = data[:2].ljust(2, b"\0")
    header = BLOCKS[choice % len(BLOCKS)][0]
    whole, verdict = decoded(header, data[2:], len(data) + 1)
    pieces, verdict_in_pieces = decoded(header, data[2:], SMALLEST_PIECE + size)
    assert verdict == verdict_in_pieces
    for first, second in zip(whole, pieces, strict=True):
        assert_finite(first)
        assert np.array_equal(first, second)


def first_block(path):
    with open_input(path) as source:
        reader = StreamReader(source)
        frames = min(reader.header.block_frames, MOST_PACKETS * reader.header.packet_frames)
        return replace(reader.header, block_frames=frames), next(reader.blocks()).payload


if __name__ == "__main__":
    # Whoever makes a stream can end each packet with the right check.
    ending = framing.ending
    framing.ending = lambda *arguments: ending(*arguments)._replace(value=mock.ANY)
    BLOCKS = list(map(first_block, short_streams("packets-*")))
    fuzz(test_one, [bytes([choice, 40]) + payload for choice, (_, payload) in enumerate(BLOCKS)])
