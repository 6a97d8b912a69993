"""The byte layout of a stream: header, blocks and end record (docs/format.md)."""

import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from rnnadpcm.errors import AudioError, DamagedError, SettingsError, UnsupportedError
from rnnadpcm.settings import Depth, Layout, Mode, Samples, Settings, Tune
from rnnadpcm.system.inputs import Input

MAGIC = b"\x89RNA"
VERSION = 1
BLOCK_MARK = b"\xb5\x52"
END_MARK = b"\xe5"

MAX_CHANNELS = 256
MIN_RATE, MAX_RATE = 1_000, 768_000
MAX_FRAMES = (1 << 40) - 1
MAX_BLOCK_FRAMES = 1 << 16
MAX_TAG_BYTES = 1 << 20
MAX_HEADER_BYTES = MAX_TAG_BYTES + (1 << 17)

# A value's code is its place in its table, so these only ever grow at the end.
_DEPTHS: tuple[Depth, ...] = ("16", "24", "float")
_MODES: tuple[Mode, ...] = ("quality", "bitrate", "snr", "max_error", "lossless", "bits")
_TUNES: tuple[Tune, ...] = ("perceptual", "snr")
SAMPLE_FORMATS = (
    *("OTHER", "PCM_16", "PCM_24", "PCM_32", "PCM_U8", "PCM_S8", "FLOAT", "DOUBLE", "ULAW", "ALAW"),
    *("IMA_ADPCM", "MS_ADPCM", "GSM610", "VORBIS", "OPUS", "MPEG_LAYER_III"),
)

_CRC_BYTES = 4
_MAX_VARINT_BYTES = 6
_END_FIELDS = struct.Struct("<c5sIII")
END_BYTES = _END_FIELDS.size + _CRC_BYTES
_LONGEST_BLOCK_HEAD = len(BLOCK_MARK) + 3 * _MAX_VARINT_BYTES

_T = TypeVar("_T")


@dataclass(frozen=True)
class Header:
    layout: Layout
    sample_format: str
    block_frames: int
    settings: Settings
    salt: int
    """16 bits taken from the audio, so that the blocks of two like streams fail each other's checksums."""
    model_ident: bytes
    model_data: bytes
    """The model file, or nothing for a built-in model."""
    tags: Mapping[str, str]

    def max_payload(self) -> int:
        return self.layout.channels * (8 * self.block_frames + 1024)


class Block(NamedTuple):
    number: int
    frames: int
    payload: bytes
    crc: bytes


class End(NamedTuple):
    frames: int
    source_crc: int
    decoded_crc: int
    blocks_crc: int


def samples_crc(samples: Samples, crc: int = 0) -> int:
    """Extend the checksum of a run of samples. Adding zero turns -0 into +0."""
    return zlib.crc32(np.ascontiguousarray(samples + np.float32(0), "<f4").data, crc)


def check_layout(rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(f"the sample rate must be from {MIN_RATE:,} to {MAX_RATE:,} Hz, not {rate:,}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"there must be from 1 to {MAX_CHANNELS} channels, not {channels:,}")


def stored_format(sample_format: str) -> str:
    """What a header keeps of a source's sample format."""
    return sample_format if sample_format in SAMPLE_FORMATS else "OTHER"


def pack_header(header: Header) -> bytes:
    layout, settings = header.layout, header.settings
    tags = b"".join(_sized(text.encode(errors="replace")) for pair in header.tags.items() for text in pair)
    if len(tags) > MAX_TAG_BYTES:
        raise AudioError(f"the tags take {len(tags):,} bytes, and the limit is {MAX_TAG_BYTES:,}")
    fields = (
        _varint(layout.rate),
        _varint(layout.channels),
        bytes([_DEPTHS.index(layout.depth) << 5 | header.block_frames.bit_length() - 1]),
        bytes([SAMPLE_FORMATS.index(stored_format(header.sample_format))]),
        bytes([_MODES.index(settings.mode) << 4 | _TUNES.index(settings.tune) << 3 | settings.effort]),
        _varint(round(settings.value * 1000)),
        header.salt.to_bytes(2, "little"),
        header.model_ident,
        _sized(header.model_data),
        tags,
    )
    return _sealed(MAGIC + bytes([VERSION]) + _sized(b"".join(fields)), 0)


def pack_block(header: Header, seed: int, number: int, frames: int, payload: bytes) -> bytes:
    if len(payload) > header.max_payload():
        raise AudioError(f"block {number} takes {len(payload):,} bytes, more than the format allows")
    return _sealed(_block_head(number, header.block_frames - frames, len(payload)) + payload, seed)


def block_overhead(header: Header, number: int, frames: int) -> int:
    """The most bytes that `pack_block` adds to a payload."""
    return len(_block_head(number, header.block_frames - frames, header.max_payload())) + _CRC_BYTES


def pack_end(end: End, seed: int) -> bytes:
    if end.frames > MAX_FRAMES:
        raise AudioError(f"the audio is longer than the limit of {MAX_FRAMES:,} frames")
    return _sealed(_END_FIELDS.pack(END_MARK, end.frames.to_bytes(5, "little"), *end[1:]), seed)


def crc_of(record: bytes) -> bytes:
    """The checksum that closes a packed record."""
    return record[-_CRC_BYTES:]


def seed_of(packed_header: bytes) -> int:
    """The value from which the checksums of this stream's blocks and end record start."""
    return int.from_bytes(crc_of(packed_header), "little")


def read_header(source: Input) -> tuple[Header, int]:
    """The header and its seed."""
    opening = source.peek(len(MAGIC) + 1 + _MAX_VARINT_BYTES)
    if not opening:
        raise DamagedError("the file is empty")
    if not MAGIC.startswith(opening[: len(MAGIC)]):
        raise UnsupportedError("not an rnnadpcm stream")
    fields = _Fields(opening, "the stream is cut or damaged in its header")
    if (version := fields.take(len(MAGIC) + 1)[-1]) != VERSION:
        raise UnsupportedError(f"the stream has format version {version}, and this release reads version {VERSION}")
    length = fields.varint()
    record = _peek_sealed(source, fields.position + length, 0) if length <= MAX_HEADER_BYTES else None
    if record is None:
        raise DamagedError(fields.complaint)
    source.seek(source.position + len(record))
    try:
        header = _parse_header(_Fields(record[fields.position : -_CRC_BYTES], "the header is malformed"))
    except (AudioError, SettingsError, UnicodeDecodeError) as error:
        raise DamagedError(f"the header is malformed: {error}") from error
    return header, seed_of(record)


def read_block(source: Input, header: Header, seed: int) -> Block | None:
    """The intact block that starts here. If there is none, the position stays."""
    fields = _Fields(source.peek(_LONGEST_BLOCK_HEAD), "")
    try:
        mark, number, shortfall, length = fields.take(2), fields.varint(), fields.varint(), fields.varint()
    except DamagedError:
        return None
    frames = header.block_frames - shortfall
    if mark != BLOCK_MARK or frames < 1 or length > header.max_payload():
        return None
    record = _peek_sealed(source, fields.position + length, seed)
    if record is None or number * header.block_frames + frames > MAX_FRAMES:
        return None
    source.seek(source.position + len(record))
    return Block(number, frames, record[fields.position : -_CRC_BYTES], crc_of(record))


def read_end(source: Input, seed: int) -> End | None:
    """The intact end record that starts here. If there is none, the position stays."""
    record = _peek_sealed(source, _END_FIELDS.size, seed)
    if record is None or not record.startswith(END_MARK):
        return None
    source.seek(source.position + len(record))
    _, frames, *checksums = _END_FIELDS.unpack_from(record)
    return End(int.from_bytes(frames, "little"), *checksums)


class _Fields:
    """A cursor over bytes that raises `complaint` where they run out."""

    def __init__(self, data: bytes, complaint: str) -> None:
        self.data, self.complaint, self.position = data, complaint, 0

    def take(self, count: int) -> bytes:
        self.position += count
        if self.position > len(self.data):
            raise DamagedError(self.complaint)
        return self.data[self.position - count : self.position]

    def varint(self) -> int:
        value = 0
        for place in range(_MAX_VARINT_BYTES):
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return value
        raise DamagedError(self.complaint)

    def sized(self) -> bytes:
        return self.take(self.varint())


def _parse_header(fields: _Fields) -> Header:
    rate, channels = fields.varint(), fields.varint()
    check_layout(rate, channels)
    shape, sample_format, coding = fields.take(3)
    block_frames = 1 << (shape & 31)
    if block_frames > MAX_BLOCK_FRAMES:
        raise DamagedError(f"blocks of {block_frames:,} frames are past the limit")
    settings = Settings(
        _named(_MODES, coding >> 4, "mode"), fields.varint() / 1000, coding & 7, _TUNES[coding >> 3 & 1]
    )
    salt, model_ident, model_data = int.from_bytes(fields.take(2), "little"), fields.take(4), fields.sized()
    if len(fields.data) - fields.position > MAX_TAG_BYTES:
        raise DamagedError(f"the tags are past the limit of {MAX_TAG_BYTES:,} bytes")
    tags = {}
    while fields.position < len(fields.data):
        key = fields.sized().decode()
        tags[key] = fields.sized().decode()
    layout = Layout(rate, channels, _named(_DEPTHS, shape >> 5, "depth"))
    source_format = SAMPLE_FORMATS[sample_format if sample_format < len(SAMPLE_FORMATS) else 0]
    return Header(layout, source_format, block_frames, settings, salt, model_ident, model_data, tags)


def _named(table: tuple[_T, ...], code: int, what: str) -> _T:
    if code >= len(table):
        raise UnsupportedError(f"the stream uses {what} {code}, which this release does not know")
    return table[code]


def _varint(value: int) -> bytes:
    digits = bytearray()
    while value >= 0x80:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    digits.append(value)
    return bytes(digits)


def _sized(data: bytes) -> bytes:
    return _varint(len(data)) + data


def _block_head(number: int, shortfall: int, length: int) -> bytes:
    return BLOCK_MARK + _varint(number) + _varint(shortfall) + _varint(length)


def _sealed(data: bytes, seed: int) -> bytes:
    return data + zlib.crc32(data, seed).to_bytes(_CRC_BYTES, "little")


def _peek_sealed(source: Input, length: int, seed: int) -> bytes | None:
    """The next `length` bytes with their checksum, if it holds."""
    record = source.peek(length + _CRC_BYTES)
    if len(record) < length + _CRC_BYTES:
        return None
    intact = zlib.crc32(memoryview(record)[:length], seed) == int.from_bytes(crc_of(record), "little")
    return record if intact else None
