"""The samples of any audio file or stream."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from rnnadpcm.audio import signatures
from rnnadpcm.audio.reading import RawFormat, open_audio
from rnnadpcm.audio.source import Audio, rounded
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.files.recoding import stream_audio
from rnnadpcm.settings import Exact, Samples
from rnnadpcm.system.inputs import File, Input, open_input


def load_audio(file: File) -> tuple[Samples, Audio]:
    """All the samples of an audio file or of a stream, with its rate, sample format, tags and warnings."""
    with open_input(file) as source, open_samples(source) as (pieces, audio):
        return np.concatenate(
            [np.empty((0, audio.channels), np.float32), *(rounded(piece, audio.layout.depth) for piece in pieces)]
        ), audio


@contextmanager
def open_samples(source: Input, raw: RawFormat | None = None) -> Iterator[tuple[Iterable[Exact], Audio]]:
    """As `load_audio`, but in pieces and unrounded. `raw` describes the file only if it has no header."""
    if signatures.holds_stream(source):
        with stream_audio(StreamReader(source), threads=1) as audio:
            yield audio.exact(), audio
    else:
        with open_audio(
            source, raw if signatures.may_be_raw(source.name, source.peek(signatures.SIGNATURE_BYTES)) else None
        ) as audio:
            yield audio.exact(), audio
