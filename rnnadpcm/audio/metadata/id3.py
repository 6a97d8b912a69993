"""ID3, through mutagen. Its text becomes tags, and it holds the tags for which WAV and AIFF have no place."""

import io
from collections.abc import Iterator
from typing import Any

import mutagen.id3

from rnnadpcm.audio.metadata.model import SEPARATOR, Metadata, to_bytes

NAME = "id3/ID3"
_KEYS = {
    "TIT2": "title",
    "TPE1": "artist",
    "TALB": "album",
    "TCOP": "copyright",
    "TSSE": "software",
    "TDRC": "date",
    "TRCK": "tracknumber",
    "TCON": "genre",
}
_FRAME_IDS = {key: frame_id for frame_id, key in _KEYS.items()}
_POSITIONS = ("CHAP", "CTOC", "ETCO", "SYLT", "SYTC", "ASPI", "MLLT", "POSS")
_UTF8 = 3
_HEAD_BYTES = 10


def read(metadata: Metadata, data: bytes, *, whole: bool) -> None:
    """Add the text as tags. The bytes are kept too, if `whole` or if they hold more than that."""
    tag = _parse(data)
    pairs = [(key, str(text)) for key, frame in _text_frames(tag) for text in frame.text]
    if data.startswith(b"TAG"):  # Version 1 repeats the other tags, cut to 30 letters.
        metadata.add_tags(pair for pair in pairs if pair[0] not in metadata.tags)
        return
    metadata.add_tags(pairs)
    if whole or holds_more_than_text(data):
        metadata.keep(NAME, data)


def holds_more_than_text(data: bytes) -> bool:
    tag = _parse(data)
    unreadable = not tag and any(data[_HEAD_BYTES:])
    return unreadable or bool(tag.unknown_frames) or len(tag) > len(list(_text_frames(tag)))


def pack(metadata: Metadata, all_tags: dict[str, str]) -> bytes:
    """Take what is left of the tags into the source's ID3, or a new one. Unchanged, it keeps its bytes."""
    original = next((extra for extra in metadata.extras if extra.name == NAME), None)
    if original:
        metadata.extras.remove(original)
    tag = _parse(original.data if original else b"")
    wanted = {key: text.split(SEPARATOR) for key, text in metadata.tags.items() if _is_unicode(key + text)}
    metadata.take_tags(lambda key, _: key in wanted)
    changed = False
    for key, frame in list(_text_frames(tag)):
        texts = [str(text) for text in frame.text]
        if texts == wanted.get(key):
            del wanted[key]
        elif key in wanted or not set(texts) <= set(all_tags.get(key, "").split(SEPARATOR)):
            del tag[frame.HashKey]
            changed = True
    for key, texts in wanted.items():
        tag.add(_frame(key, texts))
    return _saved(tag) if changed or wanted else original.data if original else b""


def holds_positions(data: bytes) -> bool:
    """Whether it has a frame that counts time, such as a chapter."""
    return any(frame.FrameID in _POSITIONS for frame in _parse(data).values())


def _parse(data: bytes) -> Any:
    try:
        return mutagen.id3.ID3(io.BytesIO(data), load_v1=data.startswith(b"TAG"))
    except mutagen.MutagenError:
        return mutagen.id3.ID3()


def _saved(tag: Any) -> bytes:
    file = io.BytesIO()
    # mutagen keeps the frames that it does not know only within their own version.
    version = 3 if tag.unknown_frames and tag.version[1] == 3 else 4
    tag.save(file, v2_version=version, v23_sep=None, padding=lambda _: 0)
    data = file.getvalue()
    return data + bytes(len(data) % 2)  # Only a chunk of even size goes before the audio.


def _text_frames(tag: Any) -> Iterator[tuple[str, Any]]:
    for frame in tag.values():
        if frame.FrameID == "TXXX":
            yield frame.desc, frame
        elif frame.FrameID == "COMM" and frame.desc in ("", "ID3v1 Comment"):
            yield "comment", frame
        elif frame.FrameID.startswith("T") and isinstance(frame, mutagen.id3.TextFrame):
            yield _KEYS.get(frame.FrameID, frame.FrameID), frame


def _frame(key: str, texts: list[str]) -> Any:
    """ID3's own frame for the key, unless that would change the text, as its dates do."""
    kind = mutagen.id3.Frames.get(_FRAME_IDS.get(key, key))
    if (
        kind
        and kind.__name__.startswith("T")
        and kind is not mutagen.id3.TXXX
        and issubclass(kind, mutagen.id3.TextFrame)
    ):
        frame = kind(encoding=_UTF8, text=texts)
        if [str(text) for text in frame.text] == texts:
            return frame
    return mutagen.id3.TXXX(encoding=_UTF8, desc=key, text=texts)


def _is_unicode(text: str) -> bool:
    return to_bytes(text).decode(errors="replace") == text
