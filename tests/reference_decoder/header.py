"""format.md, "Header" and "Limits", and format-source.md, "The header"."""

import re
from types import SimpleNamespace

from .fields import Fields, known, may_be_skipped, require
from .model_file import find_model

LOSSLESS = 4
# In thousandths, by mode.
MODE_VALUES = [
    range(10_001),
    range(1, 100_000_001),
    range(120_001),
    range(0, 2**22 * 1000 + 1, 1000),
    range(1),
    range(2000, 5001, 1000),
]


def read_common_fields(stream, version):
    """Read the header as far as both formats agree. Returns it, and the rest of its body."""
    body = Fields(stream.sized())
    header = SimpleNamespace(version=version, seed=stream.checksum(0, 0, "the header"))
    require(body.left() <= 2**20 + 2**17, "size of the header")
    header.rate, header.channels = body.varint(), body.varint()
    header.depth, header.shape = divmod(body.unsigned(8), 32)
    header.source_format = body.unsigned(8)
    coding, value = body.unsigned(8), body.varint()
    header.mode, effort = coding >> 4, coding & 7
    known(header.mode < len(MODE_VALUES), "mode")
    check_new(header, value in MODE_VALUES[header.mode] and 1 <= effort <= 5, "value or effort")
    body.take(2)  # The salt
    header.model_name = body.take(4)
    return header, body


def check_new(header, condition, what):
    """Check what a later release may add to in format 2, but not in format 1."""
    (require if header.version == 1 else known)(condition, what)


def check_limits(header, is_audio=True):
    if is_audio:
        check_new(header, 1000 <= header.rate <= 768_000 and 1 <= header.channels <= 256, "rate or channels")
    require(1 <= header.block_frames <= 2**20 and header.block_frames * header.channels <= 2**24, "block length")


def read_header(stream):
    header, body = read_common_fields(stream, 2)
    known(header.depth <= 6 and header.shape < 4, "depth or flag")
    header.restores = bool(header.shape & 1)
    header.block_frames = body.varint()

    optional = {}
    while body.left():
        kind = body.kind()
        known(kind in "MPS" or may_be_skipped(kind), "field")
        optional[kind] = body.sized()

    header.stored_size = Fields(optional["S"]).varint() if header.restores and "S" in optional else None
    if header.stored_size is None:
        header.model = find_model(header.model_name, optional.get("M"))
    check_limits(header, is_audio=header.stored_size is None or any((header.rate, header.channels, header.depth)))

    header.extension = optional.get("x", b".wav" if header.shape & 2 else b"") if header.restores else b""
    require(re.fullmatch(rb"(\.[^./\\\0]{0,15})?", header.extension), "extension")
    header.packet_frames = Fields(optional["P"]).varint() if "P" in optional else None
    if header.packet_frames is not None:
        require(header.packet_frames and header.block_frames % header.packet_frames == 0, "packet length")
        require(not header.restores and header.depth <= 3, "live stream")
    return header
