"""What a stream holds, and format.md's "Tags and metadata"."""

from dataclasses import dataclass, field

import numpy as np

from .fields import Fields, inflate, require


@dataclass
class Contents:
    rate: int
    samples: np.ndarray | None = None  # (frames, channels). A stored file has none: reading it is not the format's job.
    tags: dict[bytes, bytes] = field(default_factory=dict)
    extras: list[tuple[bytes, bytes]] = field(default_factory=list)
    source_file: bytes | None = None
    extension: bytes = b""


def read_tags(data):
    require(len(data) <= 2**20, "size of the tags")
    fields, tags = Fields(data), {}
    while fields.left():
        key = fields.sized()
        tags[key] = fields.sized()
    return tags


def read_extras(data):
    fields, extras = Fields(inflate(data)), []
    require(fields.left() <= 2**25, "size of the metadata")
    while fields.left():
        name_size, body_size = fields.unsigned(8), fields.unsigned(32)
        extras.append((fields.take(name_size), fields.take(body_size)))
    require(len(extras) <= 65536, "number of extras")
    return extras
