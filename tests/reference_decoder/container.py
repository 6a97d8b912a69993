"""format.md, "Records" and "Reading a stream"."""

import zlib
from itertools import pairwise
from types import SimpleNamespace

import numpy as np

from .contents import Contents, read_extras, read_tags
from .fields import Fields, checksum_of_samples, known, may_be_skipped, require
from .header import LOSSLESS, read_header
from .packets import decode_live_block
from .payload import decode_payload
from .recipe import rebuild
from .wide import decode_wide


def read_stream(stream):
    header = read_header(stream)
    contents = Contents(header.rate, extension=header.extension)
    if header.stored_size is not None:
        contents.source_file = stream.take(header.stored_size)

    *records, end = read_records(stream, header)
    blocks = [record for record in records if record.kind in "RP"]
    others = [record for record in records if record.kind not in "RP"]
    trailer_start = blocks[-1].stop if blocks else (records or [end])[0].start
    recipe = read_others(others, blocks, trailer_start, contents)

    if header.stored_size is None:
        require(all(len(block.samples) == header.block_frames for block in blocks[:-1]), "short block")
        nothing = np.zeros((0, header.channels), np.float64 if header.depth in (4, 6) else np.float32)
        contents.samples = np.concatenate([nothing, *(block.samples for block in blocks)])
        if header.restores:
            contents.source_file = rebuild(recipe, header, contents.samples)

    fields = Fields(end.body)
    check_sums(fields, header, contents, joint_checksum(blocks) ^ joint_checksum(others))
    require(fields.varint() == end.start - trailer_start, "trailer size")
    check_index(fields.take(fields.left() - 2), blocks, trailer_start)
    require(fields.unsigned(16) == end.stop - end.start, "size of the end record")
    return contents


def read_records(stream, header):
    """Return every record, with the blocks decoded."""
    records, blocks = [], 0
    while not records or records[-1].kind != "E":
        start = stream.position
        require(stream.unsigned(8) == 0xB5, "mark")
        record = SimpleNamespace(start=start, kind=stream.kind())
        if record.kind == "P":
            require(header.packet_frames and stream.varint() == blocks, "live block")
            record.samples = decode_live_block(stream, header, start)
        else:
            record.body = stream.sized()
        record.checksum = stream.checksum(start, header.seed, "a record")
        record.stop = stream.position

        known(record.kind in "RPE" or may_be_skipped(record.kind), "record")
        if record.kind == "R":
            record.samples = decode_block(Fields(record.body), header, blocks)
        elif record.kind != "P":
            require(len(record.body) <= 2**25, "size of a record")
        blocks += record.kind in "RP"
        records.append(record)
    require(not stream.left(), "end")
    return records


def decode_block(body, header, number):
    require(header.packet_frames is None and header.stored_size is None, "kind of block")
    require(body.left() <= header.channels * (12 * header.block_frames + 1024) + 18, "size of a block")
    require(body.varint() == number, "block number")
    frames = header.block_frames - body.varint()
    require(frames > 0, "shortfall")
    return (decode_wide if header.depth >= 4 else decode_payload)(body.rest(), header, frames)


def read_others(others, blocks, trailer_start, contents):
    """Put the tags and the metadata into `contents`, and return the bodies of the recipe records."""
    recipe = []
    for record in others:
        in_trailer = record.start >= trailer_start
        if record.kind == "r":
            require(in_trailer, "place of a recipe")
            recipe.append(record.body)
        elif record.kind in "tm":
            require(not recipe and (in_trailer or record.start < blocks[0].start), "place of tags or metadata")
            if record.kind == "t":
                contents.tags = read_tags(record.body)
            else:
                contents.extras = read_extras(record.body)
    return recipe


def joint_checksum(records):
    return zlib.crc32(b"".join(record.checksum.to_bytes(4, "little") for record in records))


def check_sums(fields, header, contents, records_checksum):
    """The end record, up to its file checksum."""
    frames, source = fields.varint(), fields.unsigned(32)
    require(fields.unsigned(32) == records_checksum, "records checksum")
    decoded = source if header.mode == LOSSLESS else fields.unsigned(32)
    if contents.samples is not None:
        require(frames == len(contents.samples), "frames")
        require(decoded == checksum_of_samples(contents.samples), "decoded checksum")
    if header.restores:
        require(fields.unsigned(32) == zlib.crc32(contents.source_file), "file checksum")


def check_index(index, blocks, trailer_start):
    if index:
        g, w = divmod(index[0], 8)
        starts = [block.start for block in blocks[:: 2**g]]
        distances = [stop - start for start, stop in pairwise([*starts, trailer_start])]
        require(w and all(distance < 256**w for distance in distances), "width of the index")
        require(index[1:] == b"".join(distance.to_bytes(w, "little") for distance in distances), "index")
