"""WAV headers (RIFF, RIFX and RF64), read without seeking and written ahead of the samples."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from rnnadpcm.audio import pcm
from rnnadpcm.audio.source import Audio, read_pcm
from rnnadpcm.errors import AudioError
from rnnadpcm.system.inputs import Input

UNKNOWN_SIZE = 0xFFFFFFFF
MAX_RIFF_BYTES = 0xFFFF0000 - 1
_MAX_METADATA_BYTES = 1 << 25
_EXTENSIBLE = 0xFFFE
_CODES = {"PCM_U8": 1, "PCM_16": 1, "PCM_24": 1, "PCM_32": 1, "FLOAT": 3, "DOUBLE": 3, "ALAW": 6, "ULAW": 7}
SAMPLE_FORMATS = tuple(_CODES)
_BY_CODE_AND_WIDTH = {(code, pcm.FORMATS[name].width): name for name, code in _CODES.items()}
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
UNFINISHED_WARNING = "the header gives no length, as in an unfinished recording; all that follows it was read as audio"


@dataclass
class WavHeader:
    big_endian: bool
    code: int = 0
    channels: int = 0
    rate: int = 0
    block_bytes: int = 0
    bits: int = 0
    block_frames: int = 0
    """Frames in a block of ADPCM or GSM."""
    fact_frames: int = 0
    data_at: int = 0
    data_size: int | None = None
    """None where the audio runs to the end of the file."""
    unfinished: bool = False
    tags: dict[str, str] = field(default_factory=dict)

    def encoding(self) -> pcm.Encoding | None:
        """None unless the samples are uncompressed."""
        width = (self.bits + 7) // 8
        sample_format = _BY_CODE_AND_WIDTH.get((self.code, width))
        if sample_format is None or self.block_bytes > width * self.channels:
            return None
        return pcm.Encoding(sample_format, self.big_endian)


def is_wav(opening: bytes) -> bool:
    return opening[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and b"WAVE".startswith(opening[8:12])


def peek_header(source: Input) -> WavHeader:
    """Walk the chunks as far as the audio, without moving on."""
    header = WavHeader(big_endian=source.peek(4) == b"RIFX")
    order, offset, long_size = ">" if header.big_endian else "<", 12, None
    seen = b""

    def take(count: int) -> bytes:
        nonlocal seen, offset
        offset += count
        if offset > _MAX_METADATA_BYTES:
            raise AudioError(f"the WAV header is damaged, or past the limit of {_MAX_METADATA_BYTES:,} bytes")
        if offset > len(seen):
            seen = source.peek(offset + len(seen) // 2)
        if offset > len(seen):
            raise AudioError("the WAV header is incomplete: the file ends before its audio begins")
        return seen[offset - count : offset]

    while True:
        ident, size = struct.unpack(f"{order}4sI", take(8))
        if ident == b"data":
            break
        if not _is_chunk_id(ident):
            raise AudioError(f"the WAV header is damaged at byte {offset - 8}")
        body = take(size).ljust(26, b"\0")
        if size % 2 and _is_chunk_id(take(1) + source.peek(offset + 3)[offset:]):
            offset -= 1  # Some writers leave out the pad byte.
        if ident == b"fmt ":
            fields = struct.unpack_from(f"{order}HHI4xHH2xH4xH", body)
            code, header.channels, header.rate, header.block_bytes, header.bits, header.block_frames, inner = fields
            header.code = inner if code == _EXTENSIBLE else code
        elif ident == b"fact":
            (header.fact_frames,) = struct.unpack_from(f"{order}I", body)
        elif ident == b"ds64":
            (long_size,) = struct.unpack_from("<8xQ", body)
        elif ident == b"LIST":
            header.tags |= _parse_info(body[:size], order)
    if not header.channels:
        raise AudioError("the WAV header describes no channels before its audio")
    header.data_at = offset
    header.data_size = long_size if size == UNKNOWN_SIZE and long_size is not None else size
    if header.data_size == 0:
        header.unfinished = not _is_metadata(source, offset, order)
    # Writers to pipes put a number near 2^31, 2^32 or 2^63 in place of the size.
    placeholder = 0x7FFF0000 <= size <= 0x80000000 or size > MAX_RIFF_BYTES if long_size is None else long_size >> 62
    if header.unfinished or placeholder:
        header.data_size = None
    return header


def read_wav(source: Input, header: WavHeader, encoding: pcm.Encoding) -> Audio:
    """Stream uncompressed audio, and pick up the tags that follow it."""
    size = header.data_size
    source.seek(header.data_at)
    audio = read_pcm(source, encoding, header.rate, header.channels, size)
    audio.tags = header.tags
    if header.unfinished:
        audio.warnings.append(UNFINISHED_WARNING)

    def then_trailer(chunks: Iterable[pcm.Floats]) -> Iterator[pcm.Floats]:
        yield from chunks
        _read_trailer(source, header, audio)

    if size is not None and source.size is None:
        audio.chunks = then_trailer(audio.chunks)
    elif size is not None and source.size is not None and header.data_at + size < source.size:
        source.seek(header.data_at + size)
        _read_trailer(source, header, audio)
        source.seek(header.data_at)
    return audio


def pack_header(
    rate: int, channels: int, sample_format: str, frames: int | None, tags: Mapping[str, str], *, rf64: bool = False
) -> bytes:
    """All that comes before the samples: RF64 if asked for or needed, and a pipe's sizes if `frames` is None."""
    code, width = _CODES[sample_format], pcm.FORMATS[sample_format].width
    frame_bytes = channels * width
    layout = struct.pack("<HHIIHH", code, channels, rate, rate * frame_bytes, frame_bytes, 8 * width)
    chunks = _chunk(b"fmt ", layout if code == 1 else layout + bytes(2))
    if code != 1:
        chunks += _chunk(b"fact", struct.pack("<I", UNKNOWN_SIZE if frames is None else min(frames, UNKNOWN_SIZE)))
    chunks += _pack_info(tags)
    magic, riff_size, data_size = b"RIFF", UNKNOWN_SIZE, UNKNOWN_SIZE
    if frames is not None:
        size = frames * frame_bytes
        total = 4 + len(chunks) + 8 + size + size % 2
        if rf64 or total > MAX_RIFF_BYTES:
            magic, chunks = b"RF64", _chunk(b"ds64", struct.pack("<QQQI", total + 36, size, frames, 0)) + chunks
        else:
            riff_size, data_size = total, size
    return struct.pack("<4sI4s", magic, riff_size, b"WAVE") + chunks + struct.pack("<4sI", b"data", data_size)


def _is_chunk_id(ident: bytes) -> bool:
    return len(ident) == 4 and ident.isascii() and ident.decode().isprintable()


def _is_metadata(source: Input, ahead: int, order: str) -> bool:
    """Whether what lies `ahead` of here is nothing, an ID3 tag or a chunk that fits, rather than audio."""
    opening = source.peek(ahead + 8)[ahead:]
    if not opening or opening.startswith((b"TAG", b"ID3", b"APETAGEX")):
        return True
    if len(opening) < 8 or not _is_chunk_id(opening[:4]):
        return False
    end: int = ahead + 8 + struct.unpack(f"{order}4xI", opening)[0]
    return end <= _MAX_METADATA_BYTES and len(source.peek(end)) == end


def _read_trailer(source: Input, header: WavHeader, audio: Audio) -> None:
    order = ">" if header.big_endian else "<"
    if source.position % 2 and source.peek(1) == b"\0":
        source.read(1)
    if not _is_metadata(source, 0, order) and len(source.peek(1024).strip(b"\0")) >= 8:
        audio.warnings.append("more data follows the length that the header gives, and was left out")
    for ident, body in _split_chunks(source.read(_MAX_METADATA_BYTES), order):
        if ident == b"LIST":
            audio.tags |= _parse_info(body, order)


def _split_chunks(data: bytes, order: str) -> Iterator[tuple[bytes, bytes]]:
    offset = 0
    while offset + 8 <= len(data) and _is_chunk_id(data[offset : offset + 4]):
        ident, size = struct.unpack_from(f"{order}4sI", data, offset)
        yield ident, data[offset + 8 : offset + 8 + size]
        offset += 8 + size + size % 2


def _parse_info(body: bytes, order: str) -> dict[str, str]:
    """Tags under soundfile's keys, or else under their four letters."""
    entries = _split_chunks(body[4:], order) if body.startswith(b"INFO") else ()
    texts = {ident.decode(): text.partition(b"\0")[0].decode(errors="replace") for ident, text in entries}
    return {_INFO_KEYS.get(ident, ident): text for ident, text in texts.items() if text}


def _pack_info(tags: Mapping[str, str]) -> bytes:
    entries = b"".join(
        _chunk(ident.encode(), text.encode() + b"\0")
        for key, text in tags.items()
        if re.fullmatch("I[A-Z0-9]{3}", ident := _INFO_IDS.get(key, key))
    )
    return entries and _chunk(b"LIST", b"INFO" + entries)


def _chunk(ident: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", ident, len(body)) + body + bytes(len(body) % 2)
