"""The metadata of a stream that restores its source. It lies only in the recipe, so as not to be kept twice."""

import tempfile
from contextlib import suppress

from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.reading import read_metadata
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import AudioError
from rnnadpcm.format.recipe.steps import Packing, read_steps
from rnnadpcm.system.inputs import Input, file_errors

_IN_MEMORY_BYTES = 1 << 22


def source_metadata(reader: StreamReader) -> Metadata:
    """The source's literal bytes are read as the source was, but with no samples between."""
    if not reader.holds_whole_recipe:
        return Metadata(unread={"other/any chunks of the source"})
    if not any(reader.recipe()):
        return Metadata()
    name, gap = reader.source.name, None
    with file_errors(f"temporary copy of {name}"), tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as literals:
        for step in read_steps(reader.recipe(), reader.header.layout.channels):
            if step.packing == Packing.LITERAL:
                literals.write(step.details)
            elif gap is None:
                gap = literals.tell()
            if step.packing == Packing.FLAC:  # Its metadata all comes first.
                break
        literals.seek(0)
        with suppress(AudioError):
            return read_metadata(Input(literals, name), gap)
    return Metadata()
