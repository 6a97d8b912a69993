"""Tags and extras, and the bytes in which a stream keeps the extras (docs/format.md)."""

import re
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.errors import AudioError, DamagedError

MAX_EXTRA_BYTES = 1 << 24
MAX_EXTRAS = 1 << 16
"""In a stream. Each takes far more memory than the few bits that can stand for it."""
SEPARATOR = "\0"
"""Between the values of a key that is repeated, as in ID3."""
CHANNEL_MASK = "WAVEFORMATEXTENSIBLE_CHANNEL_MASK"
"""The tag for speaker positions, as FLAC has it."""
COMMON_KEYS = frozenset(
    ("title", "copyright", "software", "artist", "comment", "date", "album", "license", "tracknumber", "genre")
)
"""These have one spelling, soundfile's, whichever format they come from."""
_SIZES = struct.Struct("<BI")


class Extra(NamedTuple):
    name: str
    """The format that defines it, and its name there: wav/bext, flac/picture."""
    data: bytes


@dataclass(kw_only=True)
class Metadata:
    tags: dict[str, str] = field(default_factory=dict)
    """Bytes that are not UTF-8 are held as Python's escaping surrogates."""
    extras: list[Extra] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)
    """The names of what was passed over for its size."""
    _bytes_read: int = field(default=0, repr=False, compare=False)
    _pairs_read: set[tuple[str, str]] = field(default_factory=set, repr=False, compare=False)

    def add_tags(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Those of one list. A value that an earlier list gave is not repeated."""
        found: dict[str, list[str]] = {}
        for key, text in pairs:
            found.setdefault(key.lower() if key.lower() in COMMON_KEYS else key, []).append(text)
        for key, texts in found.items():
            if new := [text for text in texts if (key, text) not in self._pairs_read]:
                self.tags[key] = SEPARATOR.join([self.tags[key], *new] if key in self.tags else new)
                self._pairs_read.update((key, text) for text in new)

    def read(self, name: str, ahead: Lookahead, start: int, size: int) -> bytes:
        """Some metadata's bytes, or none where all of it together would pass the limit."""
        return ahead.at(start, size) if self.admits(name, size) else b""

    def admits(self, name: str, size: int) -> bool:
        """Count this much against the limit, or note it as unread."""
        cost = _SIZES.size + len(name) + size
        if self._bytes_read + cost > MAX_EXTRA_BYTES:
            self.unread.add(name)
            return False
        self._bytes_read += cost
        return True

    def keep(self, name: str, data: bytes) -> None:
        if data:
            self.extras.append(Extra(name, data))

    def share(self, other: "Metadata") -> None:
        """Hold what `other` holds, now and later."""
        self.tags, self.extras, self.unread = other.tags, other.extras, other.unread

    def take_tags(self, fits: Callable[[str, str], object]) -> list[tuple[str, str]]:
        """Remove and return the tags of which every value fits. A writer leaves behind what it cannot hold."""
        keys = [key for key, text in self.tags.items() if all(fits(key, each) for each in text.split(SEPARATOR))]
        return list(tag_pairs({key: self.tags.pop(key) for key in keys}))

    def take_extras(self, *names: str) -> list[Extra]:
        """Remove and return those with these names. One that ends in a slash stands for every chunk of its format."""
        wanted = re.compile("|".join(re.escape(name) + "...." * name.endswith("/") for name in names), re.DOTALL)
        taken = [extra for extra in self.extras if wanted.fullmatch(extra.name)]
        self.extras = [extra for extra in self.extras if not wanted.fullmatch(extra.name)]
        return taken

    def names(self) -> list[str]:
        others = [*(extra.name for extra in self.extras), *sorted(self.unread)]
        return list(dict.fromkeys([*self.tags, *(name.partition("/")[2].strip() for name in others)]))

    def packed_extras(self) -> bytes:
        if self.unread:
            names = ", ".join(sorted(self.unread)[:3])
            raise AudioError(f"the metadata ({names}) is past the limit of {MAX_EXTRA_BYTES:,} bytes", remedy="strip")
        if len(self.extras) > MAX_EXTRAS:
            raise AudioError(f"the metadata is past the limit of {MAX_EXTRAS:,} chunks", remedy="strip")
        plain = b"".join(_SIZES.pack(len(name), len(data)) + name.encode() + data for name, data in self.extras)
        return plain and zlib.compress(plain, wbits=-zlib.MAX_WBITS)


def parse_extras(packed: bytes) -> list[Extra]:
    inflater, extras, position = zlib.decompressobj(-zlib.MAX_WBITS), list[Extra](), 0
    try:
        plain = inflater.decompress(packed, 2 * MAX_EXTRA_BYTES)
        while position < len(plain) and len(extras) < MAX_EXTRAS:
            name_size, size = _SIZES.unpack_from(plain, position)
            start = position + _SIZES.size + name_size
            position = start + size
            extras.append(Extra(plain[start - name_size : start].decode("ascii"), plain[start:position]))
    except (zlib.error, struct.error, UnicodeDecodeError) as error:
        raise DamagedError("the metadata is malformed") from error
    if position != len(plain) or (packed and not inflater.eof):
        raise DamagedError("the metadata is malformed")
    return extras


def tag_pairs(tags: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A key with each of its values."""
    return ((key, value) for key, text in tags.items() for value in text.split(SEPARATOR))


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
