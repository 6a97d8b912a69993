"""format-1.md: the header, the blocks and the end record."""

import zlib
from types import SimpleNamespace

import numpy as np

from .fields import Fields, InvalidStream, checksum_of_samples, require
from .model_file import find_model
from .payload import decode_payload

# In thousandths, by mode.
MODE_VALUES = [
    range(10_001),
    range(1, 100_000_001),
    range(120_001),
    range(0, 2**22 * 1000 + 1, 1000),
    range(1),
    range(2000, 5001, 1000),
]


def decode(data):
    """Return a stream's float32 samples, shaped (frames, channels), and its rate."""
    stream = Fields(bytes(data))
    header = read_header(stream)

    blocks = [np.zeros((0, header.channels), np.float32)]
    frames = blocks_checksum = 0
    while stream.starts_with(b"\xb5\x52"):
        samples, checksum = read_block(stream, header, frames)
        blocks.append(samples)
        frames += len(samples)
        blocks_checksum = zlib.crc32(checksum.to_bytes(4, "little"), blocks_checksum)

    samples = np.concatenate(blocks)
    check_end_record(stream, header, samples, blocks_checksum)
    return samples, header.rate


def read_header(stream):
    require(stream.take(4) == b"\x89RNA", "magic")
    require(stream.unsigned(8) == 1, "version")
    body = Fields(stream.sized())
    seed = stream.checksum(0, 0, "the header")
    require(body.left() <= 2**20 + 2**17, "size of the header")

    rate, channels = body.varint(), body.varint()
    require(1000 <= rate <= 768_000, "rate")
    require(1 <= channels <= 256, "channels")
    depth, n = divmod(body.unsigned(8), 32)
    require(depth <= 2 and n <= 16, "shape")
    body.take(1)  # The source format
    coding, value = body.unsigned(8), body.varint()
    mode, effort = coding >> 4, coding & 7
    require(mode < len(MODE_VALUES) and value in MODE_VALUES[mode] and 1 <= effort <= 5, "coding")
    body.take(2)  # The salt
    model = find_model(name=body.take(4), embedded=body.sized())
    check_tags(body)
    return SimpleNamespace(
        rate=rate, channels=channels, depth=depth, block_frames=2**n, lossless=mode == 4, model=model, seed=seed
    )


def check_tags(body):
    require(body.left() <= 2**20, "size of the tags")
    while body.left():
        key, text = body.sized(), body.sized()
        try:
            key.decode()
            text.decode()
        except UnicodeDecodeError:
            raise InvalidStream("bad tag") from None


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
    require(source == decoded or not header.lossless, "source checksum")
