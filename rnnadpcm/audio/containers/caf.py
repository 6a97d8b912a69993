"""Apple's Core Audio Format."""

import math
import struct

from rnnadpcm.audio.containers.chunks import Chunk, Style
from rnnadpcm.audio.containers.header import LONG_UNKNOWN_FROM, Header, Shape, fields_of
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata.model import SEPARATOR, Metadata, to_bytes, to_text
from rnnadpcm.errors import AudioError
from rnnadpcm.format import pcm

_STYLE = Style(struct.Struct(">4sQ"), 1)
_MAGIC = b"caff\0\1\0\0"
_DESCRIPTION = struct.Struct(">d4s5I")
_FLOATS, _LITTLE_ENDIAN = 1, 2
_CODES = {
    **dict.fromkeys(("PCM_S8", "PCM_16", "PCM_24", "PCM_32"), (b"lpcm", 0)),
    **dict.fromkeys(("FLOAT", "DOUBLE"), (b"lpcm", _FLOATS)),
    **{"ULAW": (b"ulaw", 0), "ALAW": (b"alaw", 0)},
}
SAMPLE_FORMATS = tuple(_CODES)
_BY_CODE_AND_WIDTH = {(*code, pcm.FORMATS[name].width): name for name, code in _CODES.items()}
_NOT_METADATA = {b"data", b"free", b"peak", b"kuki", b"pakt", b"ovvw"}
_EDIT_COUNT_BYTES = 4


class CafHeader(Header):
    kind = "CAF"

    def take(self, ahead: Lookahead, chunk: Chunk) -> None:
        if chunk.ident == b"desc":
            rate, code, flags, frame_bytes, _, self.channels, _ = _DESCRIPTION.unpack_from(fields_of(ahead, chunk))
            self.rate = round(rate) if math.isfinite(rate) else 0
            # Samples narrower than their bytes lie at the high end, so the bytes decide.
            name = _BY_CODE_AND_WIDTH.get((code, flags & _FLOATS, frame_bytes // max(self.channels, 1)))
            self.encoding = pcm.Encoding(name, not flags & _LITTLE_ENDIAN) if name else None
            self.codec = repr(code.decode("latin-1"))
        elif chunk.ident not in _NOT_METADATA and (chunk.ident != b"chan" or self.channels > 2):
            name = f"caf/{chunk.ident.decode()}"
            body = self.read(name, ahead, chunk.start, chunk.size)
            if chunk.ident == b"info":
                texts = to_text(body[4:]).split(SEPARATOR)
                self.add_tags(pair for pair in zip(texts[::2], texts[1::2], strict=False) if pair[0])
            else:
                self.keep(name, body)


def is_caf(opening: bytes) -> bool:
    return opening.startswith(_MAGIC[:6])


def read_header(ahead: Lookahead) -> CafHeader:
    header = CafHeader(style=_STYLE)
    audio = header.find_audio(ahead, len(_MAGIC), b"desc", b"data")
    header.start = audio.start + _EDIT_COUNT_BYTES
    if not ahead.reaches(header.start):
        raise AudioError("the CAF header is incomplete: the file ends before its audio begins")
    header.size = None if audio.size >= LONG_UNKNOWN_FROM else max(audio.size - _EDIT_COUNT_BYTES, 0)
    return header


def pack_header(shape: Shape, frames: int | None, metadata: Metadata) -> bytes:
    code, flags = _CODES[shape.sample_format]
    description = _DESCRIPTION.pack(shape.rate, code, flags, shape.frame_bytes, 1, shape.channels, 8 * shape.width)
    chunks = [_MAGIC, _STYLE.pack(b"desc", description)]
    chunks += [_STYLE.pack(extra.name[-4:].encode(), extra.data) for extra in metadata.take_extras("caf/")]
    if pairs := metadata.take_tags(lambda key, _: key and SEPARATOR not in key):
        texts = b"".join(to_bytes(text) + b"\0" for pair in pairs for text in pair)
        chunks.append(_STYLE.pack(b"info", len(pairs).to_bytes(4) + texts))
    size = _EDIT_COUNT_BYTES + (frames or 0) * shape.frame_bytes
    return b"".join(chunks) + _STYLE.pack_head(b"data", size) + bytes(_EDIT_COUNT_BYTES)
