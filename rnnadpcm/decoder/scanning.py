"""Searching bytes for intact records: past damage, and in version 1, which has no index."""

import re
from collections.abc import Iterator

from rnnadpcm.format.container.records import MARK, Kind, Record, RecordReader
from rnnadpcm.system.inputs import Input

_MARKS = re.compile(b"%c[%s]" % (MARK, bytes(Kind)))
_WINDOW_BYTES = 1 << 14

# Each false mark costs a checksum of all that it claims. A search pays for that from a credit, in bytes, which grows
# as it moves on, so that its time is linear whatever the file holds. Marks that occur by chance use about a third.
_FIRST_CREDIT = 1 << 26
_CREDIT_A_BYTE = 128
_COST_OF_A_TRY = 1 << 14
"""Even a short try takes as long as a checksum of this many bytes."""


def intact_records(source: Input, records: RecordReader, start: int, stop: int) -> Iterator[tuple[int, int, Record]]:
    """Each intact record of a file that starts between two offsets, after the offsets of its start and its end."""
    offset, spent = start, 0
    while offset < stop:
        source.seek(offset)
        size = records.claimed_size()
        if record := records.read():
            yield offset, offset + size, record
            offset += size
        else:
            spent += size + _COST_OF_A_TRY
            affordable = start + (spent - _FIRST_CREDIT) // _CREDIT_A_BYTE
            offset = _next_mark(source, max(offset + 1, affordable), stop)


def _next_mark(source: Input, offset: int, stop: int) -> int:
    while offset < stop:
        source.seek(offset)
        if found := _MARKS.search(source.peek(_WINDOW_BYTES + 1)):
            return offset + found.start()
        offset += _WINDOW_BYTES
    return stop
