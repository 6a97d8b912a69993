"""NIST SPHERE: a text header of typed fields, then the samples."""

import re
from collections.abc import Mapping

from rnnadpcm.audio.containers.header import Header, Shape
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata.model import Metadata, to_bytes, to_text
from rnnadpcm.errors import AudioError
from rnnadpcm.format import pcm

_MAGIC = b"NIST_1A"
_CODINGS = {"PCM_S8": "pcm", "PCM_16": "pcm", "PCM_24": "pcm", "PCM_32": "pcm", "ULAW": "ulaw", "ALAW": "alaw"}
SAMPLE_FORMATS = tuple(_CODINGS)
_BY_CODING_AND_WIDTH = {(coding, pcm.FORMATS[name].width): name for name, coding in _CODINGS.items()}
_LAYOUT_FIELDS = (
    *("channel_count", "sample_rate", "sample_count"),
    *("sample_n_bytes", "sample_byte_format", "sample_coding"),
)
_STRUCTURE = (*_LAYOUT_FIELDS, "sample_sig_bits", "channels_interleaved", "end_head", ";")
"""ffmpeg and SoX take any line that starts with one of these for the field itself."""
_HEADER_UNIT = 1024
_MAX_HEADER_BYTES = 1 << 22


class SphereHeader(Header):
    kind = "SPHERE"


def is_sphere(opening: bytes) -> bool:
    return opening.startswith(_MAGIC)


def read_header(ahead: Lookahead) -> SphereHeader:
    """Every field that does not describe the layout becomes a tag."""
    start, pairs = _read_fields(ahead)
    fields = dict(pairs)
    header = SphereHeader(rate=_number(fields, "sample_rate", 0), channels=_number(fields, "channel_count", 1))
    header.start, header.frames = start, _number(fields, "sample_count", 0)
    header.add_tags((key, text) for key, text in pairs if key not in _LAYOUT_FIELDS)
    coding = fields.get("sample_coding", "pcm").lower().replace("mu-law", "ulaw").replace("a-law", "alaw").strip()
    byte_format = fields.get("sample_byte_format", "01").strip()
    width = _number(fields, "sample_n_bytes", 2 if coding == "pcm" else 1)
    if header.channels > 1 and fields.get("channels_interleaved", "").strip().upper() == "FALSE":
        raise AudioError("SPHERE whose channels are not interleaved cannot be read")
    if "shorten" in coding:
        header.codec = "shorten (which sph2pipe unpacks)"
        return header
    digits = "".join(sorted(byte_format))
    if (coding, width) not in _BY_CODING_AND_WIDTH or (width > 1 and byte_format not in (digits, digits[::-1])):
        raise AudioError(f"SPHERE with {width}-byte {coding} samples in byte format {byte_format} cannot be read")
    header.encoding = pcm.Encoding(_BY_CODING_AND_WIDTH[coding, width], big_endian=not byte_format.startswith("0"))
    header.size = header.frames * header.channels * width or None
    return header


def pack_header(shape: Shape, frames: int | None, metadata: Metadata) -> bytes:
    """For little-endian samples. A tag becomes a field if it is one word and one line, and changes no reading."""
    width = shape.width
    true_structure = {("sample_sig_bits", str(8 * width)), ("channels_interleaved", "TRUE")}

    def fits(key: str, text: str) -> bool:
        plain = bool(re.fullmatch("[!-~]+", key)) and not re.search("[\r\n]", text)
        return plain and (not key.startswith(_STRUCTURE) or (key, text) in true_structure)

    lines = [
        f"channel_count -i {shape.channels}",
        f"sample_rate -i {shape.rate}",
        f"sample_count -i {frames or 0}",
        f"sample_n_bytes -i {width}",
        f"sample_byte_format -s{width} {'01' if width > 1 else '1'}",
        _field("sample_coding", _CODINGS[shape.sample_format]),
        *(_field(key, text) for key, text in metadata.take_tags(fits)),
    ]
    body = to_bytes("\n".join([*lines, "end_head\n"]))
    size = -(-(16 + len(body)) // _HEADER_UNIT) * _HEADER_UNIT
    return (b"%s\n%7d\n%s" % (_MAGIC, size, body)).ljust(size)


def _read_fields(ahead: Lookahead) -> tuple[int, list[tuple[str, str]]]:
    opening = re.match(rb"NIST_1A\s+(\d{1,9})\s", ahead.at(0, 32))
    size = int(opening[1]) if opening else 0
    if size > _MAX_HEADER_BYTES:
        raise AudioError(f"the SPHERE header takes {size:,} bytes, and the limit is {_MAX_HEADER_BYTES:,}")
    header = ahead.at(0, size)
    text, *closed = re.split(r"[\r\n]end_head(?![!-~])", to_text(header), maxsplit=1)
    if len(header) < size or not closed:
        raise AudioError("the SPHERE header is incomplete")
    return size, re.findall(r"(?m)^(\S+) +-(?:[ir] +|s\d+ )([^\r\n]*)", text)


def _number(fields: Mapping[str, str], key: str, default: int) -> int:
    whole = re.fullmatch(r"([0-9]{1,18})(\.[0-9]*)?\s*", fields.get(key, str(default)))
    if whole is None:
        raise AudioError(f"the SPHERE field {key} is not a number: {fields[key][:40]!r}")
    return int(whole[1])


def _field(key: str, text: str) -> str:
    number = re.fullmatch(r"-?(?:0|[1-9][0-9]{0,8})(\.[0-9]+)?", text)
    kind = f"s{len(to_bytes(text))}" if number is None else "r" if number[1] else "i"
    return f"{key} -{kind} {text}"
