"""A stream that holds its source file as it is."""

import zlib
from collections.abc import Mapping
from typing import IO

from rnnadpcm.audio.reading import RawFormat, open_audio
from rnnadpcm.encoder.stream import Totals
from rnnadpcm.errors import AudioError
from rnnadpcm.format.container.header import NO_AUDIO, Header, Original
from rnnadpcm.format.container.records import Kind
from rnnadpcm.format.container.tags import pack_tags
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.settings import Settings
from rnnadpcm.system.inputs import Input


def store(
    source: Input, file: IO[bytes], suffix: str, raw: RawFormat | None, settings: Settings, tags: Mapping[str, str]
) -> tuple[Totals, int, list[str]]:
    """Returns the totals, the rate and warnings. The audio is read once, to describe it and to find its flaws."""
    try:
        with open_audio(source.rewound(), raw) as audio:
            frames = sum(map(len, audio.chunks))
        layout, sample_format, warnings = audio.layout, audio.sample_format, audio.warnings
    except AudioError as error:
        layout, sample_format, frames = NO_AUDIO, "OTHER", 0
        warnings = [f"the file is kept as it is, but cannot be read as audio: {error}"]
    original = Original(suffix, source.size, raw.encoding.big_endian if raw else None)
    writer = StreamWriter(Header(layout, sample_format, 1, settings, 0, bytes(4), original=original))
    totals, crc = Totals(frames, file.write(writer.packed_header)), 0
    for piece in source.rewound().pieces():
        totals.size, crc = totals.size + file.write(piece), zlib.crc32(piece, crc)
    if tags:
        totals.size += file.write(writer.side(Kind.TAGS, pack_tags(tags)))
    totals.size += file.write(writer.end(frames, 0, 0, crc))
    return totals, layout.rate, warnings
