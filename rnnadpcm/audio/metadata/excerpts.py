"""Metadata that counts frames, made true of an excerpt."""

import re
import struct

from rnnadpcm.audio.containers.chunks import LITTLE_ENDIAN
from rnnadpcm.audio.metadata.model import Extra, Metadata

_TIME_REFERENCE = slice(338, 346)
"""In bext: the first frame's number, counted from midnight."""
_CUE_POINT = struct.Struct("<4sI12sI")
"""Its name, its place in the play order, where its chunk lies, and its frame."""
_IXML_TIME = re.compile(
    rb"(<(TIMESTAMP_SAMPLES_SINCE_MIDNIGHT|BWF_TIME_REFERENCE)_(HI|LO)(?:GH|W)?>)\s*(\d{1,10})\s*(?=<)"
)
_TIMELESS = ("flac/picture", "flac/application", "caf/chan", "aiff/CHAN", "wav/DISP", "wav/CSET", "ape/", "other/")


def cut(metadata: Metadata, start: int, stop: int | None) -> Metadata:
    """Move positions to an excerpt's frames. What may hold positions that we cannot move is taken out and returned."""
    inside = range(start, 1 << 62 if stop is None else stop)
    points = [point for name, data in metadata.extras if name == "wav/cue " for point in _cue_points(data)]
    frames = {ident: frame for ident, _, _, frame in points if frame in inside}
    extras, metadata.extras, removed = metadata.extras, [], Metadata()
    for name, data in extras:
        moved = _moved(Extra(name, data), inside, frames)
        (removed if moved is None else metadata).keep(name, data if moved is None else moved)
    return removed


def _moved(extra: Extra, inside: range, cue_frames: dict[bytes, int]) -> bytes | None:
    name, data = extra
    if name == "wav/bext" and len(data) >= _TIME_REFERENCE.stop:
        time = (int.from_bytes(data[_TIME_REFERENCE], "little") + inside.start) % (1 << 64)
        return data[: _TIME_REFERENCE.start] + time.to_bytes(8, "little") + data[_TIME_REFERENCE.stop :]
    if name == "wav/cue ":
        points = [
            _CUE_POINT.pack(ident, max(order - inside.start, 0), chunk, frame - inside.start)
            for ident, order, chunk, frame in _cue_points(data)
            if frame in inside
        ]
        return struct.pack("<I", len(points)) + b"".join(points) if points else b""
    if name == "wav/LIST" and data.startswith(b"adtl"):
        return _labels(data, inside, cue_frames)
    if name == "wav/iXML" and not (inside.start and b"<SYNC_POINT>" in data):
        return _later_ixml(data, inside.start)
    if name == "id3/ID3":
        from rnnadpcm.audio.metadata import id3

        return None if id3.holds_positions(data) else data
    # GUANO's timestamp is that of the first frame, and its length the recording's.
    if name == "wav/guan" and not inside.start:
        return re.sub(rb"(?m)^Length:.*\n?", b"", data)
    return data if name.startswith(_TIMELESS) else None


def _cue_points(data: bytes) -> list[tuple[bytes, int, bytes, int]]:
    count = min(int.from_bytes(data[:4], "little"), max(len(data) - 4, 0) // _CUE_POINT.size)
    return list(_CUE_POINT.iter_unpack(data[4 : 4 + count * _CUE_POINT.size]))


def _labels(data: bytes, inside: range, cue_frames: dict[bytes, int]) -> bytes:
    """Those of the cue points that are left, with each region ending inside the excerpt."""
    entries = []
    for ident, body in LITTLE_ENDIAN.split(data[4:]):
        if body[:4] in cue_frames:
            if ident == b"ltxt":
                length = min(int.from_bytes(body[4:8], "little"), inside.stop - cue_frames[body[:4]])
                body = body[:4] + length.to_bytes(4, "little") + body[8:]
            entries.append(LITTLE_ENDIAN.pack(ident, body))
    return b"adtl" + b"".join(entries) if entries else b""


def _later_ixml(data: bytes, frames: int) -> bytes:
    """iXML repeats the time reference, twice over, in halves of 32 bits."""
    halves = {(found[2], found[3]): int(found[4]) for found in _IXML_TIME.finditer(data)}

    def later(found: re.Match[bytes]) -> bytes:
        time = (halves.get((found[2], b"HI"), 0) << 32) + halves.get((found[2], b"LO"), 0) + frames
        return b"%s%d" % (found[1], time >> 32 if found[3] == b"HI" else time % (1 << 32))

    return _IXML_TIME.sub(later, data)
