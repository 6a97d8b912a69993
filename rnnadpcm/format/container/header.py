"""The header, which holds all that decoding needs besides the blocks."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, TypeVar

from rnnadpcm.errors import AudioError, DamagedError, SettingsError, UnsupportedError
from rnnadpcm.format.container.checksums import CRC_BYTES, crc_of, peek_sealed, sealed
from rnnadpcm.format.container.fields import MAX_VARINT_BYTES, Fields, may_skip, sized, unsigned, varint
from rnnadpcm.format.container.tags import MAX_TAG_BYTES
from rnnadpcm.settings import Depth, Layout, Mode, Settings, Tune
from rnnadpcm.system.inputs import Input

MAGIC = b"\x89RNA"
VERSION = 2
"""The version that is written. Every earlier one is read too."""

OPENING_BYTES = len(MAGIC) + 1 + MAX_VARINT_BYTES
"""These tell the size of the header."""

MAX_CHANNELS = 256
MIN_RATE, MAX_RATE = 1_000, 768_000
MAX_FRAMES = (1 << 40) - 1
MAX_BLOCK_FRAMES = {1: 1 << 16, 2: 1 << 20}
"""By version."""
MAX_BLOCK_SAMPLES = 1 << 24
MAX_HEADER_BYTES = MAX_TAG_BYTES + (1 << 17)
"""Version 1 has its tags in the header, beside a model file."""
_SUFFIX = re.compile(rb"(\.[^./\\\0]{0,15})?")
"""It is added to the names of outputs, so it must not lead to another folder. More after a dot is no extension."""
NO_AUDIO = Layout(0, 0, "16")
"""The layout of a stored file that the encoder could not read as audio."""

# A value's code is its place in its table, so these only ever grow at the end.
_DEPTHS: tuple[Depth, ...] = ("16", "24", "float", "32", "int32", "float32", "float64")
_FORMAT_1_DEPTHS, _PACKET_DEPTHS = 3, 4
"""Format 1 and packets have only the first so many."""
_MODES: tuple[Mode, ...] = ("quality", "bitrate", "snr", "max_error", "lossless", "bits")
_TUNES: tuple[Tune, ...] = ("perceptual", "snr")
SAMPLE_FORMATS = (
    *("OTHER", "PCM_16", "PCM_24", "PCM_32", "PCM_U8", "PCM_S8", "FLOAT", "DOUBLE", "ULAW", "ALAW"),
    *("IMA_ADPCM", "MS_ADPCM", "GSM610", "VORBIS", "OPUS", "MPEG_LAYER_III"),
)

_PAYLOAD_BYTES_A_SAMPLE = {1: 8, 2: 12}
_PAYLOAD_BYTES_A_CHANNEL = 1024

_RESTORES, _FROM_WAV = 1, 2
"""The flags. The second spares the commonest extension its field."""

_T = TypeVar("_T")


class _Field(IntEnum):
    """The optional fields that close the header."""

    MODEL = ord("M")
    PACKETS = ord("P")
    STORED = ord("S")
    SUFFIX = ord("x")
    RAW = ord("r")


class Original(NamedTuple):
    """The source file, where a stream can give its bytes back."""

    suffix: str = ""
    """Its extension in lower case, with the dot, or nothing."""
    stored_bytes: int | None = None
    """Its size, if it follows the header as it is. Otherwise it is rebuilt from the blocks and a recipe."""
    raw_big_endian: bool | None = None
    """The byte order of a stored file that has no header of its own."""


@dataclass(frozen=True)
class Header:
    layout: Layout
    sample_format: str
    block_frames: int
    settings: Settings
    salt: int
    """16 bits taken from the audio, so that the blocks of two like streams fail each other's checksums."""
    model_ident: bytes
    model_data: bytes = b""
    """The model file, or nothing for a built-in model."""
    original: Original | None = None
    version: int = VERSION
    packet_frames: int = 0
    """Of a live stream. A block is a whole number of packets."""

    @property
    def lossless(self) -> bool:
        return self.settings.mode == "lossless"

    @property
    def restores(self) -> bool:
        return self.original is not None

    @property
    def stored(self) -> bool:
        return self.original is not None and self.original.stored_bytes is not None

    def max_payload(self) -> int:
        samples = _PAYLOAD_BYTES_A_SAMPLE[self.version] * self.block_frames
        return self.layout.channels * (samples + _PAYLOAD_BYTES_A_CHANNEL)


class Opening(NamedTuple):
    header: Header
    seed: int
    """The value from which the checksums of this stream's records start."""
    tags: bytes
    """Those of version 1."""


def check_layout(rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(f"the sample rate must be from {MIN_RATE:,} to {MAX_RATE:,} Hz, not {rate:,}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"there must be from 1 to {MAX_CHANNELS} channels, not {channels:,}")


def is_suffix(text: str) -> bool:
    """Whether a header can hold this as its source's extension."""
    return bool(_SUFFIX.fullmatch(text.encode(errors="surrogateescape")))


def stored_format(sample_format: str) -> str:
    """What a header keeps of a source's sample format."""
    return sample_format if sample_format in SAMPLE_FORMATS else "OTHER"


def newer_release(what: str) -> UnsupportedError:
    return UnsupportedError(f"the stream uses {what}, which needs a newer rnnadpcm")


def pack_header(header: Header) -> bytes:
    layout, settings = header.layout, header.settings
    suffix, stored_bytes, raw_big_endian = header.original or Original()
    optional = {
        _Field.MODEL: header.model_data or None,
        _Field.PACKETS: varint(header.packet_frames) if header.packet_frames else None,
        _Field.STORED: None if stored_bytes is None else varint(stored_bytes),
        _Field.SUFFIX: None if suffix in ("", ".wav") else suffix.encode(errors="surrogateescape"),
        _Field.RAW: None if raw_big_endian is None else bytes([raw_big_endian]),
    }
    fields = (
        varint(layout.rate),
        varint(layout.channels),
        bytes([_DEPTHS.index(layout.depth) << 5 | _RESTORES * header.restores | _FROM_WAV * (suffix == ".wav")]),
        bytes([SAMPLE_FORMATS.index(stored_format(header.sample_format))]),
        bytes([_MODES.index(settings.mode) << 4 | _TUNES.index(settings.tune) << 3 | settings.effort]),
        varint(round(settings.value * 1000)),
        unsigned(header.salt, 2),
        header.model_ident,
        varint(header.block_frames),
        *(bytes([field]) + sized(data) for field, data in optional.items() if data is not None),
    )
    return sealed(MAGIC + bytes([VERSION]) + sized(b"".join(fields)), 0)


def header_bytes(opening: bytes) -> int:
    """How much of a stream that starts like this `read_header` needs, to accept or refuse it."""
    fields = Fields(opening[len(MAGIC) + 1 :], "")
    if not MAGIC.startswith(opening[: len(MAGIC)]):
        return 0
    try:
        length = fields.varint()
    except DamagedError:
        return OPENING_BYTES
    return len(MAGIC) + 1 + fields.position + length + CRC_BYTES if length <= MAX_HEADER_BYTES else 0


def read_header(source: Input) -> Opening:
    opening = source.peek(OPENING_BYTES)
    if not opening:
        raise DamagedError("the file is empty")
    if not MAGIC.startswith(opening[: len(MAGIC)]):
        raise UnsupportedError("not an rnnadpcm stream")
    fields = Fields(opening, "the stream is cut or damaged in its header")
    if (version := fields.take(len(MAGIC) + 1)[-1]) not in range(1, VERSION + 1):
        raise newer_release(f"format version {version}")
    length = fields.varint()
    record = peek_sealed(source, fields.position + length + CRC_BYTES, 0) if length <= MAX_HEADER_BYTES else None
    if record is None:
        raise DamagedError(fields.complaint)
    source.seek(source.position + len(record))
    body = Fields(record[fields.position : -CRC_BYTES], "the header is malformed")
    try:
        header = _parse_header(body, version)
    except (AudioError, SettingsError) as error:
        if version == 1:
            raise DamagedError(f"the header is malformed: {error}") from error
        raise UnsupportedError(f"the stream needs a newer rnnadpcm: in this one, {error}") from error
    return Opening(header, crc_of(record), body.rest())


def _parse_header(fields: Fields, version: int) -> Header:
    rate, channels = fields.varint(), fields.varint()
    shape, sample_format, coding = fields.take(3)
    layout = Layout(rate, channels, _named(_DEPTHS if version > 1 else _DEPTHS[:_FORMAT_1_DEPTHS], shape >> 5, "depth"))
    settings = Settings(
        _named(_MODES, coding >> 4, "mode"), fields.varint() / 1000, coding & 7, _TUNES[coding >> 3 & 1]
    )
    source_format = SAMPLE_FORMATS[sample_format if sample_format < len(SAMPLE_FORMATS) else 0]
    salt, model_ident, low_bits = fields.unsigned(2), fields.take(4), shape & 31
    if version == 1:
        header = Header(layout, source_format, 1 << low_bits, settings, salt, model_ident, fields.sized(), version=1)
    elif low_bits & ~(_RESTORES | _FROM_WAV):
        raise newer_release(f"header flags {low_bits:#x}")
    else:
        header = Header(layout, source_format, fields.varint(), settings, salt, model_ident)
        header = _with_optional_fields(header, fields, low_bits)
    if not (header.stored and layout == NO_AUDIO):
        check_layout(rate, channels)
    if not 1 <= header.block_frames <= min(MAX_BLOCK_FRAMES[version], MAX_BLOCK_SAMPLES // max(channels, 1)):
        raise DamagedError(f"blocks of {header.block_frames:,} frames are past the limit")
    return header


def _with_optional_fields(header: Header, fields: Fields, flags: int) -> Header:
    found: dict[int, bytes] = {}
    while fields.left:
        field = fields.unsigned(1)
        found[field] = fields.sized()
        if field not in list(_Field) and not may_skip(field):
            raise newer_release(f"header field {field:#04x}")
    original = Original(
        found.get(_Field.SUFFIX, b".wav" if flags & _FROM_WAV else b"").decode(errors="surrogateescape"),
        Fields(found[_Field.STORED], fields.complaint).varint() if _Field.STORED in found else None,
        any(found[_Field.RAW]) if _Field.RAW in found else None,
    )
    if not is_suffix(original.suffix):
        raise DamagedError(fields.complaint)
    if _Field.PACKETS in found:
        frames = Fields(found[_Field.PACKETS], fields.complaint).varint()
        if (
            not frames
            or header.block_frames % frames
            or flags & _RESTORES
            or header.layout.depth in _DEPTHS[_PACKET_DEPTHS:]
        ):
            raise DamagedError(fields.complaint)
        header = replace(header, packet_frames=frames)
    return replace(header, model_data=found.get(_Field.MODEL, b""), original=original if flags & _RESTORES else None)


def _named(table: tuple[_T, ...], code: int, what: str) -> _T:
    if code >= len(table):
        raise newer_release(f"{what} {code}")
    return table[code]
