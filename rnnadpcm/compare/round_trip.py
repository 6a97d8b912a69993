"""Encoding a recording to a whole stream and decoding that again, with any predictor."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from rnnadpcm.compare.recording import IN_MEMORY_BYTES, Recording
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.encoder.stream import Encoder
from rnnadpcm.format.block import BlockFormat, decode_block
from rnnadpcm.format.container import VERSION
from rnnadpcm.format.model import Model
from rnnadpcm.settings import Settings
from rnnadpcm.system.inputs import Input, file_errors


class Rendition(NamedTuple):
    """What some codec made of a recording."""

    decoded: Recording
    predicted: Recording | None = None
    """What the decoder expected of each sample before it read it."""


@contextmanager
def round_trip(original: Recording, model: Model, settings: Settings) -> Iterator[Rendition]:
    with file_errors("temporary file"), tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as stream:
        size = Encoder(original.rewound(), settings, model).write(stream, threads=1).size

        def replay(predictions: bool) -> Recording:
            stream.seek(0)
            reader = StreamReader(Input(stream, "the stream"))
            form, blocks = BlockFormat(VERSION, reader.header.layout, model), reader.blocks()
            pieces = (decode_block(block.payload, block.frames, form, predictions=predictions) for block in blocks)
            return Recording(original.audio, pieces)

        with closing(replay(False)) as decoded, closing(replay(True)) as predicted:
            decoded.coded_bytes = size
            yield Rendition(decoded, predicted)
