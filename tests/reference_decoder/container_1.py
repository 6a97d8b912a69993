"""format-1.md: the header, the blocks and the end record."""

import zlib

import numpy as np

from .contents import Contents, read_tags
from .fields import checksum_of_samples, known, require
from .header import LOSSLESS, check_limits, read_common_fields
from .model_file import find_model
from .payload import decode_payload


def read_stream(stream):
    header, body = read_common_fields(stream, 1)
    known(header.depth <= 2, "depth")
    require(header.shape <= 16, "shape")
    header.block_frames = 2**header.shape
    check_limits(header)
    header.model = find_model(header.model_name, body.sized())
    tags = read_tags(body.rest())

    blocks = [np.zeros((0, header.channels), np.float32)]
    frames = blocks_checksum = 0
    while stream.starts_with(b"\xb5\x52"):
        samples, checksum = read_block(stream, header, frames)
        blocks.append(samples)
        frames += len(samples)
        blocks_checksum = zlib.crc32(checksum.to_bytes(4, "little"), blocks_checksum)

    samples = np.concatenate(blocks)
    check_end_record(stream, header, samples, blocks_checksum)
    return Contents(header.rate, samples, tags)


def read_block(stream, header, first_frame):
    start = stream.position
    stream.take(2)
    number, shortfall, payload = stream.varint(), stream.varint(), stream.sized()
    checksum = stream.checksum(start, header.seed, "a block")
    # This also fails for any block that follows a short one.
    require(number * header.block_frames == first_frame, "block number")
    require(shortfall < header.block_frames, "shortfall")
    require(len(payload) <= header.channels * (8 * header.block_frames + 1024), "size of a payload")
    return decode_payload(payload, header, header.block_frames - shortfall), checksum


def check_end_record(stream, header, samples, blocks_checksum):
    start = stream.position
    require(stream.left() == 22 and stream.take(1) == b"\xe5", "end record")
    require(stream.unsigned(40) == len(samples), "frames")
    source, decoded = stream.unsigned(32), stream.unsigned(32)
    require(stream.unsigned(32) == blocks_checksum, "blocks checksum")
    stream.checksum(start, header.seed, "the end record")
    require(decoded == checksum_of_samples(samples), "decoded checksum")
    require(source == decoded or header.mode != LOSSLESS, "source checksum")
