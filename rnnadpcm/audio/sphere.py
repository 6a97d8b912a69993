"""NIST SPHERE: a text header of typed fields, then uncompressed samples."""

import re
from collections.abc import Mapping

from rnnadpcm.audio import pcm
from rnnadpcm.audio.source import Audio, read_pcm
from rnnadpcm.errors import AudioError
from rnnadpcm.format.container import MAX_TAG_BYTES
from rnnadpcm.system.inputs import Input

MAGIC = b"NIST_1A"
_CODINGS = {"PCM_S8": "pcm", "PCM_16": "pcm", "PCM_24": "pcm", "PCM_32": "pcm", "ULAW": "ulaw", "ALAW": "alaw"}
SAMPLE_FORMATS = tuple(_CODINGS)
_BY_CODING_AND_WIDTH = {(coding, pcm.FORMATS[name].width): name for name, coding in _CODINGS.items()}
_LAYOUT_FIELDS = {
    *("channel_count", "sample_rate", "sample_count"),
    *("sample_n_bytes", "sample_byte_format", "sample_coding"),
}
_HEADER_UNIT = 1024


def read_sphere(source: Input) -> Audio:
    """The audio, with every field that does not describe its layout as a tag."""
    fields = _read_fields(source)
    coding = fields.get("sample_coding", "pcm").lower().replace("mu-law", "ulaw").replace("a-law", "alaw")
    byte_format = fields.get("sample_byte_format", "01")
    if "," in coding or "shortpack" in byte_format:
        compression = coding.partition(",")[2] or byte_format
        raise AudioError(f"SPHERE compressed with {compression} cannot be read; convert it with sph2pipe -f wav")
    width = _number(fields, "sample_n_bytes", 2 if coding == "pcm" else 1)
    if (coding, width) not in _BY_CODING_AND_WIDTH:
        raise AudioError(f"SPHERE with {width}-byte {coding} samples cannot be read; convert it with sph2pipe -f wav")
    encoding = pcm.Encoding(_BY_CODING_AND_WIDTH[coding, width], big_endian=not byte_format.startswith("0"))
    channels = _number(fields, "channel_count", 1)
    size = _number(fields, "sample_count", 0) * channels * width
    audio = read_pcm(source, encoding, _number(fields, "sample_rate", 0), channels, size or None)
    audio.tags = {key: text for key, text in fields.items() if key not in _LAYOUT_FIELDS}
    return audio


def pack_header(rate: int, channels: int, sample_format: str, frames: int, tags: Mapping[str, str]) -> bytes:
    """For little-endian samples. A tag needs a key of one word and a text of one line to become a field."""
    width = pcm.FORMATS[sample_format].width
    lines = [
        f"channel_count -i {channels}",
        f"sample_rate -i {rate}",
        f"sample_count -i {frames}",
        f"sample_n_bytes -i {width}",
        f"sample_byte_format -s{width} {'01' if width > 1 else '1'}",
        _field("sample_coding", _CODINGS[sample_format]),
    ]
    lines += [
        _field(key, text)
        for key, text in tags.items()
        if key not in {*_LAYOUT_FIELDS, "end_head"} and re.fullmatch(r"[!-~]+", key) and "\n" not in text
    ]
    body = "\n".join([*lines, "end_head\n"]).encode()
    size = -(-(16 + len(body)) // _HEADER_UNIT) * _HEADER_UNIT
    return (b"%s\n%7d\n%s" % (MAGIC, size, body)).ljust(size)


def _read_fields(source: Input) -> dict[str, str]:
    opening = re.match(rb"NIST_1A\s+(\d{1,9})\s", source.peek(32))
    size = int(opening[1]) if opening else 0
    if size > MAX_TAG_BYTES:
        raise AudioError(f"the SPHERE header takes {size:,} bytes, and the limit is {MAX_TAG_BYTES:,}")
    header = source.read(size)
    text, closed, _ = header.decode(errors="replace").partition("\nend_head")
    if len(header) < size or not closed:
        raise AudioError("the SPHERE header is incomplete")
    return dict(re.findall(r"(?m)^(\S+) +-(?:[ir] +|s\d+ )([^\r\n]*)", text))


def _number(fields: Mapping[str, str], key: str, default: int) -> int:
    whole = re.fullmatch(r"([0-9]{1,18})(\.[0-9]*)?\s*", fields.get(key, str(default)))
    if whole is None:
        raise AudioError(f"the SPHERE field {key} is not a number: {fields[key][:40]!r}")
    return int(whole[1])


def _field(key: str, text: str) -> str:
    number = re.fullmatch(r"-?(?:0|[1-9][0-9]{0,8})(\.[0-9]+)?", text)
    kind = f"s{len(text.encode())}" if number is None else "r" if number[1] else "i"
    return f"{key} -{kind} {text}"
