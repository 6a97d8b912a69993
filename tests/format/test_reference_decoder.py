"""The format pages suffice: a decoder written from them alone agrees with the product, bit for bit."""

import re

import pytest
import reference_decoder
from reference_decoder.__main__ import GOLDEN, STREAMS, hashes_of, name_of, recorded_hashes

import rnnadpcm

# The reference decoder manages only a few thousand samples a second. `python -m reference_decoder` takes the rest.
SHORT_STREAMS = [path for path in STREAMS if not path.name.startswith("long-")]


@pytest.mark.parametrize("folder", [GOLDEN, GOLDEN / "format2"], ids=["format 1", "format 2"])
def test_there_are_enough_short_streams(folder):
    assert sum(path.parent == folder for path in SHORT_STREAMS) >= 30


@pytest.mark.parametrize("path", SHORT_STREAMS, ids=name_of)
def test_agrees_with_the_product(path):
    contents, info = reference_decoder.decode(path.read_bytes()), rnnadpcm.info(path)
    assert hashes_of(contents) == recorded_hashes(path)
    assert contents.rate == info.rate
    assert {key.decode(): text.decode(errors="surrogateescape") for key, text in contents.tags.items()} == info.tags


@pytest.mark.parametrize("page", ["format.md", "format-1.md"])
def test_decodes_the_example_of_the_page(page):
    example = re.search(r"```hex\n(.*?)```", (GOLDEN.parents[1] / "docs" / page).read_text("utf-8"), re.DOTALL)[1]
    contents = reference_decoder.decode(bytes.fromhex(re.sub("#.*", "", example)))
    assert (contents.samples * 2**15).tolist() == [[3], [10], [-4]]
    assert contents.tags == {b"title": b"Hi"}


@pytest.mark.parametrize("name", ["metadata.rna", "metadata-in-trailer.rna"])
def test_finds_the_extras(name):
    assert reference_decoder.decode((GOLDEN / "format2" / name).read_bytes()).extras == [(b"wav/iXML", b"<a></>")]


@pytest.mark.parametrize("name", ["three-frames.rna", "format2/three-frames.rna", "format2/stored-not-audio.rna"])
def test_refuses_any_altered_byte(name):
    data = (GOLDEN / name).read_bytes()
    for place in range(len(data)):
        altered = bytearray(data)
        altered[place] ^= 1
        is_version = place == 4
        with pytest.raises(reference_decoder.NeedsNewerRelease if is_version else reference_decoder.InvalidStream):
            reference_decoder.decode(altered)
