"""The metadata of a decoded file: the stream's, where it is still true of what is written."""

from rnnadpcm.audio.metadata import excerpts
from rnnadpcm.audio.metadata.model import CHANNEL_MASK, Extra, Metadata
from rnnadpcm.audio.writing import AudioFormat
from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.errors import DamagedError

_SPEAKER_POSITIONS = ("caf/chan", "aiff/CHAN")


class Describer:
    def __init__(self, decoder: Decoder, form: AudioFormat, *, direct: bool, salvage: bool) -> None:
        self._decoder, self._form, self._direct, self._salvage = decoder, form, direct, salvage
        self.left_out: list[str] = []
        """What no excerpt can hold, since its positions cannot be moved."""

    def __call__(self) -> Metadata:
        decoder, header = self._decoder, self._decoder.header
        try:
            metadata = decoder.described()
        except DamagedError:
            if not self._salvage:
                raise
            metadata = Metadata(tags=decoder.tags)
        excerpt, one_channel = decoder.start or decoder.stop is not None, decoder.channels < header.layout.channels
        if excerpt:
            self.left_out = excerpts.cut(metadata, decoder.start, decoder.stop).names()
        if one_channel:
            metadata.tags.pop(CHANNEL_MASK, None)
            metadata.take_extras(*_SPEAKER_POSITIONS)
        if excerpt or one_channel or not header.lossless or self._form.encoding.sample_format != header.sample_format:
            metadata.tags.pop("sample_checksum", None)  # SPHERE's tools would find it false.
        if self._direct and self._form.container == "wav":  # A chunk of odd size would follow the audio.
            metadata.extras = [Extra(name, data + bytes(len(data) % 2)) for name, data in metadata.extras]
        return metadata
