"""The short golden streams of format 2 hold every record, kind and packing that the code names."""

from collections import defaultdict
from unittest import mock

import pytest
from golden.verify import FORMAT_2, hashes_of

from rnnadpcm.decoder.stream import model_of
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.format import banded, block, channel, grids, smoother
from rnnadpcm.format.container import header, records
from rnnadpcm.format.container.fields import may_skip
from rnnadpcm.format.model import QUICKER, RNN_FROM_HZ
from rnnadpcm.format.packets import decoding, segments
from rnnadpcm.format.recipe.steps import Packing, read_steps
from rnnadpcm.system.inputs import open_input

SHORT_STREAMS = sorted(set(FORMAT_2.glob("*.rna")) - set(FORMAT_2.glob("long-*")))


def spy(owner, name, note):
    """Tell `note` the result and the arguments of each call."""
    function = getattr(owner, name)

    def noting(*arguments):
        note(result := function(*arguments), *arguments)
        return result

    return mock.patch.object(owner, name, noting)


def survey_container(reader, seen):
    head = reader.header
    assert head.version == 2
    found = list(reader.all_records())
    blocks = [record for record in found if isinstance(record, records.Block)]
    seen["records"] |= {record.kind for record in found if isinstance(record, records.Side)} | {records.Kind.END}
    seen["records"] |= {records.Kind.PACKETS if head.packet_frames else records.Kind.BLOCK for _ in blocks}
    seen["trailers"] |= {side.kind for side in reader.trailer() if blocks}
    seen["index groups"] |= {1 << (byte >> 3) for byte in reader.end.index_data[:1]}
    seen["depths"].add(head.layout.depth)
    seen["modes"].add(head.settings.mode)
    seen["live blocks"].add(len(blocks) if head.packet_frames else 0)
    if head.stored:
        seen["stored"].add("raw" if head.original.raw_big_endian is not None else bool(head.layout.rate))
    else:
        seen["models"].add(model_of(head).name)
    if head.restores and not head.stored:
        bodies = list(reader.recipe())
        steps = list(read_steps(bodies, head.layout.channels)) if bodies else []
        seen["recipe records"].add(min(len(bodies), 2))
        seen["packings"] |= {step.packing for step in steps}
        seen["corrections"] |= {len(step.details) > 1 for step in steps if step.packing == Packing.PCM}


@pytest.fixture(scope="module")
def seen():
    seen = defaultdict(set)

    def note_channels(parts, *_):
        seen["kinds"] |= {data[0] for data in parts}

    def note_link(result, *_):
        seen["linked"] |= {result[1][0]} if result[0] else set()

    def note_banded(_, segmenting, coded, sent, *rest):
        seen["splits"].add(segmenting.full_size / segmenting.low_size)
        seen["coded"].add((segmenting.low_size < segmenting.full_size, bool(coded.any()), bool(coded.all())))
        seen["held tiles"].add(not sent.all())

    def note_strands(count, _, quantizer, *rest):
        seen["strands"].add(count)
        seen["trellises"].add(quantizer.checks)

    def note_packets(_, own, *rest):
        seen["actions"].add(own._action)

    with (
        spy(block, "_split_channels", note_channels),
        spy(block, "split_link", note_link),
        spy(block, "split_wide", lambda result, *_: seen["remainders"].update(map(bool, result[0]))),
        spy(banded, "lay_out", note_banded),
        spy(channel, "strands_for", note_strands),
        spy(smoother, "estimate", lambda *arguments: seen["smoothers"].add(arguments[-1])),
        spy(segments.Setup, "read", lambda setup, _: seen["packet grids"].add(type(setup.grid))),
        spy(decoding._Channel, "read", note_packets),
    ):
        for path in SHORT_STREAMS:
            with open_input(path) as source:
                survey_container(StreamReader(source), seen)
            hashes_of(path)
    return seen


def test_the_container(seen):
    (unknown,) = seen["records"] - set(records.Kind)
    assert may_skip(unknown)
    assert seen["records"] >= set(records.Kind)
    assert seen["trailers"] == {records.Kind.TAGS, records.Kind.METADATA, records.Kind.RECIPE, unknown}
    assert seen["index groups"] > {1}
    assert seen["depths"] == set(header._DEPTHS)
    assert seen["modes"] == set(header._MODES)
    assert seen["models"] >= {*RNN_FROM_HZ, *QUICKER.values(), "paper", "custom"}


def test_the_channels(seen):
    assert seen["kinds"] == set(grids.Kind)
    assert seen["linked"] >= {grids.Kind.EXACT, grids.Kind.BANDED}
    assert seen["remainders"] == {False, True}
    assert seen["strands"] == {1, 2, 3}
    assert seen["trellises"] == set(grids.TRELLISES)
    assert seen["smoothers"] == set(range(len(smoother.WINDOW_SIZES)))


def test_splits_and_pauses(seen):
    assert len(seen["splits"] - {1}) >= 4
    assert seen["coded"] >= {(split, True, whole) for split in (False, True) for whole in (False, True)}
    assert (False, False, False) in seen["coded"]
    assert seen["held tiles"] == {False, True}


def test_packets(seen):
    assert seen["packet grids"] == set(grids.GRIDS.values())
    assert seen["actions"] == set(segments.Action)
    assert max(seen["live blocks"]) > 1


def test_source_files(seen):
    assert seen["packings"] == set(Packing)
    assert seen["recipe records"] == {0, 1, 2}
    assert seen["corrections"] == {False, True}
    assert seen["stored"] == {False, True, "raw"}
