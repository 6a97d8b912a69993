"""WAV, with its forms RIFX, RF64 and Wave64."""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass, replace

from rnnadpcm.audio.containers.chunks import BIG_ENDIAN, LITTLE_ENDIAN, Chunk, Style
from rnnadpcm.audio.containers.header import LONG_UNKNOWN_FROM, Header, Shape, fields_of
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata.model import CHANNEL_MASK, Extra, Metadata, to_bytes, to_text
from rnnadpcm.errors import AudioError
from rnnadpcm.format import pcm

UNKNOWN_SIZE = 0xFFFFFFFF
MAX_RIFF_BYTES = 0xFFFF0000 - 1
_SIGNED_UNKNOWN = range(0x7FFF0000, 0x80000001)
"""Writers to pipes put one of these in place of a size, or a number over MAX_RIFF_BYTES."""
_DS64 = struct.Struct("<QQQI")
"""RF64's sizes of the file and of the audio, its frames, and the length of a table that we leave empty."""
_CODES = {"PCM_U8": 1, "PCM_16": 1, "PCM_24": 1, "PCM_32": 1, "FLOAT": 3, "DOUBLE": 3, "ALAW": 6, "ULAW": 7}
SAMPLE_FORMATS = tuple(_CODES)
_BY_CODE_AND_WIDTH = {(code, pcm.FORMATS[name].width): name for name, code in _CODES.items()}
_EXTENSIBLE = 0xFFFE
_SUBFORMAT_TAIL = bytes.fromhex("000000001000800000aa00389b71")
_USUAL_MASKS = {1: 0x4, 2: 0x3}
MPEG, GSM = "MPEG audio", "GSM"
_CODECS = {
    **dict.fromkeys((0x14, 0x45, 0x64), "G.726"),
    **dict.fromkeys((0x65, 0x28F), "G.722"),
    **{0x31: GSM, 0x50: MPEG, 0x55: MPEG},
}
_INFO_KEYS = {
    "INAM": "title",
    "ICOP": "copyright",
    "ISFT": "software",
    "IART": "artist",
    "ICMT": "comment",
    "ICRD": "date",
    "IPRD": "album",
    "ITRK": "tracknumber",
    "IGNR": "genre",
}
_INFO_IDS = {key: ident for ident, key in _INFO_KEYS.items()}
_NOT_METADATA = {b"data", b"JUNK", b"junk", b"PAD ", b"FLLR", b"PEAK", b"levl", b"MD5 "}
"""Filler, and measures of the very samples, which coding makes false."""

_WAVE64 = Style(struct.Struct("<16sQ"), 8, counted_bytes=24)
_WAVE64_MAGIC = b"riff" + bytes.fromhex("2e91cf11a5d628db04c10000")
_GUID_TAIL = bytes.fromhex("f3acd3118cd100c04f8edb8a")
"""Wave64 names a chunk by WAV's four letters and this."""


@dataclass(kw_only=True)
class WavHeader(Header):
    block_bytes: int = 0
    block_frames: int = 0
    """Of ADPCM or GSM."""
    long_size: int | None = None

    kind = "WAV"

    def take(self, ahead: Lookahead, chunk: Chunk) -> None:
        ident, big_endian = chunk.ident.removesuffix(_GUID_TAIL), self.style is BIG_ENDIAN
        if ident == b"fmt ":
            self._take_format(fields_of(ahead, chunk), big_endian)
        elif ident == b"fact":
            self.frames = int.from_bytes(fields_of(ahead, chunk)[:4], "big" if big_endian else "little")
        elif ident == b"ds64":
            self.declared_end, self.long_size, _, _ = _DS64.unpack_from(fields_of(ahead, chunk))
            self.declared_end += LITTLE_ENDIAN.head.size
        elif ident not in _NOT_METADATA:
            plain = len(ident) == 4 and ident.isascii()
            name = f"{'rifx' if big_endian else 'wav'}/{ident.decode()}" if plain else f"w64/{chunk.ident.hex()}"
            self._take_extra(name, self.read(name, ahead, chunk.start, chunk.size), big_endian)

    def _take_format(self, fields: bytes, big_endian: bool) -> None:
        code, self.channels, self.rate, self.block_bytes, bits, self.block_frames, mask, inner_code = (
            struct.unpack_from(f"{'>' if big_endian else '<'}HHI4xHH2xHIH", fields)
        )
        if code == _EXTENSIBLE:
            code = inner_code
            if mask not in (0, _USUAL_MASKS.get(self.channels)):
                self.add_tags([(CHANNEL_MASK, f"0x{mask:04X}")])
        width = (bits + 7) // 8
        if sample_format := _BY_CODE_AND_WIDTH.get((code, width)):
            # Writers disagree on which end of such a slot holds the sample, so any reading would be a guess.
            if self.block_bytes > width * self.channels:
                sizes = f"{self.channels} x {bits} bits, but {self.block_bytes} bytes a frame"
                raise AudioError(f"the WAV header's depth disagrees with its block align ({sizes})")
            self.encoding = pcm.Encoding(sample_format, big_endian)
        self.codec = _CODECS.get(code, f"format tag {code:#x}")

    def _take_extra(self, name: str, body: bytes, big_endian: bool) -> None:
        if name.endswith("/LIST") and body.startswith(b"INFO"):
            entries = (BIG_ENDIAN if big_endian else LITTLE_ENDIAN).split(body[4:])
            texts = ((ident.decode(), to_text(text.partition(b"\0")[0])) for ident, text in entries)
            self.add_tags((_INFO_KEYS.get(ident, ident), text) for ident, text in texts if text)
        elif name.lower().endswith("/id3 "):
            from rnnadpcm.audio.metadata import id3

            id3.read(self, body, whole=True)
        else:
            self.keep(name, body)


def is_wav(opening: bytes) -> bool:
    riff = opening[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and b"WAVE".startswith(opening[8:12])
    return riff or opening.startswith(_WAVE64_MAGIC[:6])


def read_header(ahead: Lookahead) -> WavHeader:
    style = {b"RIFX": BIG_ENDIAN, b"riff": _WAVE64}.get(ahead.at(0, 4), LITTLE_ENDIAN)
    tail, whole = _GUID_TAIL if style is _WAVE64 else b"", style.chunk_at(ahead, 0)
    header = WavHeader(style=style, declared_end=whole.end if whole else 0)
    audio = header.find_audio(ahead, style.head.size + len(b"WAVE" + tail), b"fmt " + tail, b"data" + tail)
    header.start, header.size = audio.start, audio.size
    if header.long_size is not None or style is _WAVE64:
        size = header.long_size if header.long_size is not None and audio.size == UNKNOWN_SIZE else audio.size
        header.size = None if size >= LONG_UNKNOWN_FROM else size
    elif audio.size in _SIGNED_UNKNOWN or audio.size > MAX_RIFF_BYTES:
        header.size = None
    if header.declared_end >= _SIGNED_UNKNOWN.start and not header.size:
        header.declared_end = 0
    return header


def pack_header(shape: Shape, frames: int | None, metadata: Metadata, *, rf64: bool = False) -> bytes:
    """All that comes before the samples: RF64 if asked for or needed, and a pipe's sizes if `frames` is None."""
    riff = LITTLE_ENDIAN
    chunks = riff.pack(b"fmt ", _pack_format(shape, metadata))
    if _CODES[shape.sample_format] != 1:
        chunks += riff.pack(b"fact", struct.pack("<I", UNKNOWN_SIZE if frames is None else min(frames, UNKNOWN_SIZE)))
    chunks += _pack_metadata(metadata)
    magic, riff_size, data_size = b"RIFF", UNKNOWN_SIZE, UNKNOWN_SIZE
    if frames is not None:
        size = frames * shape.frame_bytes
        total = 4 + len(chunks) + 8 + size + size % 2 + len(pack_trailer(replace(metadata)))
        if rf64 or total > MAX_RIFF_BYTES:
            sizes = _DS64.pack(total + riff.head.size + _DS64.size, size, frames, 0)
            magic, chunks = b"RF64", riff.pack(b"ds64", sizes) + chunks
        else:
            riff_size, data_size = total, size
    return riff.pack_head(magic, riff_size) + b"WAVE" + chunks + riff.pack_head(b"data", data_size)


def pack_wave64_header(shape: Shape, frames: int | None, metadata: Metadata) -> bytes:
    """Of the metadata, other programs read only bext here."""
    chunks = b"wave" + _GUID_TAIL + _WAVE64.pack(b"fmt " + _GUID_TAIL, _pack_format(shape, metadata))
    chunks += b"".join(_WAVE64.pack(b"bext" + _GUID_TAIL, extra.data) for extra in metadata.take_extras("wav/bext"))
    size = (frames or 0) * shape.frame_bytes
    chunks += _WAVE64.pack_head(b"data" + _GUID_TAIL, size)
    return _WAVE64.pack_head(_WAVE64_MAGIC, len(chunks) + size) + chunks


def _pack_format(shape: Shape, metadata: Metadata) -> bytes:
    code, bits = _CODES[shape.sample_format], 8 * shape.width
    fields = struct.pack("<HIIHH", shape.channels, shape.rate, shape.rate * shape.frame_bytes, shape.frame_bytes, bits)
    if re.fullmatch("0x[0-9A-Fa-f]{1,8}", metadata.tags.get(CHANNEL_MASK, "")):
        extension = struct.pack("<HIH", bits, int(metadata.tags.pop(CHANNEL_MASK), 16), code) + _SUBFORMAT_TAIL
        return struct.pack("<H", _EXTENSIBLE) + fields + struct.pack("<H", len(extension)) + extension
    return struct.pack("<H", code) + fields + (b"" if code == 1 else bytes(2))


def pack_trailer(metadata: Metadata) -> bytes:
    """The chunks that `pack_header` left for after the samples."""
    return _pack_extras(metadata.take_extras("wav/"))


def _pack_metadata(metadata: Metadata) -> bytes:
    """Chunks of odd size are left: Kaldi, and libsndfile in RF64, miss the audio that follows their pad."""
    riff, all_tags, info = LITTLE_ENDIAN, dict(metadata.tags), b""
    if pairs := metadata.take_tags(lambda key, _: re.fullmatch("I[A-Z0-9]{3}", _INFO_IDS.get(key, key))):
        entries = (riff.pack(_INFO_IDS.get(key, key).encode(), to_bytes(text) + b"\0") for key, text in pairs)
        info = riff.pack(b"LIST", b"INFO" + b"".join(entries))
    if metadata.tags or metadata.extras:
        from rnnadpcm.audio.metadata import id3

        metadata.keep("wav/id3 ", id3.pack(metadata, all_tags))
    extras = metadata.take_extras("wav/")
    metadata.extras += [extra for extra in extras if len(extra.data) % 2]
    return info + _pack_extras(extra for extra in extras if not len(extra.data) % 2)


def _pack_extras(extras: Iterable[Extra]) -> bytes:
    return b"".join(LITTLE_ENDIAN.pack(name[-4:].encode(), data) for name, data in extras)
