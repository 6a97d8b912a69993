"""format-source.md, "Rebuilt files": from the decoded samples to the source file."""

import struct

import numpy as np

from .fields import Fields, inflate, known, require
from .flac import write_flac_frames

LITERAL, UNCOMPRESSED, FLAC = range(3)
PCM_16, PCM_24, PCM_32, PCM_U8, PCM_S8, FLOAT, DOUBLE, ULAW, ALAW = range(1, 10)
WIDTHS = {PCM_16: 2, PCM_24: 3, PCM_32: 4, PCM_U8: 1, PCM_S8: 1, FLOAT: 4, DOUBLE: 8, ULAW: 1, ALAW: 1}
WAV_CODES = {FLOAT: 3, DOUBLE: 3, ALAW: 6, ULAW: 7}


def rebuild(recipe, header, samples):
    if not recipe:
        return plain_wav(header, samples)
    steps, parts, start = Fields(inflate(b"".join(recipe))), [], 0
    while steps.left():
        packing, frames, details = steps.unsigned(8), steps.varint(), steps.sized()
        known(packing <= FLAC, "packing")
        require(frames * header.channels <= 2**24 and len(details) <= 2**25, "size of a step")
        require(start + frames <= len(samples), "frames of a step")
        taken = samples[start : start + frames]
        start += frames
        if packing == LITERAL:
            parts.append(details)
        else:
            parts.append((uncompressed if packing == UNCOMPRESSED else write_flac_frames)(details, taken))
    require(start == len(samples), "frames of the recipe")
    return b"".join(parts)


def plain_wav(header, samples):
    require(header.source_format in WIDTHS, "source format")
    data = uncompressed(bytes([header.source_format]), samples)
    pad = bytes(len(data) % 2)
    w, code = WIDTHS[header.source_format], WAV_CODES.get(header.source_format, 1)
    frame_size = header.channels * w
    riff = struct.pack("<4sI4s", b"RIFF", (36 + len(data) + len(pad)) % 2**32, b"WAVE")
    fmt = struct.pack("<HHIIHH", code, header.channels, header.rate, header.rate * frame_size, frame_size, 8 * w)
    return riff + b"fmt \x10\0\0\0" + fmt + struct.pack("<4sI", b"data", len(data) % 2**32) + data + pad


def uncompressed(details, samples):
    fields = Fields(details)
    big_endian, source_format = divmod(fields.unsigned(8), 128)
    known(source_format in WIDTHS, "format of a step")
    x = samples.ravel()
    x = np.where(np.isfinite(x), x, 0).astype(np.float64) + 0.0
    n, w = len(x), WIDTHS[source_format]
    packed = np.frombuffer(pack(x, source_format), np.uint8).reshape(n, w)
    packed = (packed[:, ::-1] if big_endian else packed).copy()

    require(fields.left() <= n * w, "size of the corrections")
    corrections = np.frombuffer(fields.rest().ljust(n * w, b"\0"), np.uint8).reshape(w, n)
    by_rank = np.argsort(x != 0, kind="stable")
    packed[by_rank] ^= corrections.T
    return packed.tobytes()


def pack(x, source_format):
    """Little-endian. A sample that the format does not hold gives wrong bytes, which the file checksum shows."""
    w = WIDTHS[source_format]
    if source_format in (FLOAT, DOUBLE):
        return x.astype(f"<f{w}").tobytes()
    if source_format in (ULAW, ALAW):
        # Of mu-law's two zeros, the later byte, ff, takes the place.
        byte_of = {(mu_law if source_format == ULAW else a_law)(byte): byte for byte in range(256)}
        return bytes(byte_of.get(sample * 2**15, 0) for sample in x)
    if source_format == PCM_U8:
        return bytes(int(sample * 128 + 128) % 256 for sample in x)
    return b"".join((int(sample * 2 ** (8 * w - 1)) % 256**w).to_bytes(w, "little") for sample in x)


def mu_law(byte):
    """ITU-T G.711's value of a byte, in 16 bits."""
    exponent, mantissa = divmod(~byte & 127, 16)
    magnitude = ((8 * mantissa + 132) << exponent) - 132
    return magnitude if byte & 128 else -magnitude


def a_law(byte):
    exponent, mantissa = divmod((byte ^ 0x55) & 127, 16)
    magnitude = (16 * mantissa + 264) << (exponent - 1) if exponent else 16 * mantissa + 8
    return magnitude if byte & 128 else -magnitude
