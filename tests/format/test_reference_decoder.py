"""The format documents suffice: a decoder written from them alone agrees with the product, bit for bit."""

from pathlib import Path

import numpy as np
import pytest
import reference_decoder

import rnnadpcm

GOLDEN = Path(__file__).parents[1] / "golden"
# The reference decoder manages only a few thousand samples a second.
MOST_SAMPLES = 6000


def is_short(path):
    info = rnnadpcm.info(path)
    return info.frames * info.channels <= MOST_SAMPLES


SHORT_STREAMS = sorted(filter(is_short, GOLDEN.glob("*.rna")))


def test_there_are_enough_short_streams():
    assert len(SHORT_STREAMS) >= 10


@pytest.mark.parametrize("path", SHORT_STREAMS, ids=lambda path: path.stem)
def test_agrees_with_the_product(path):
    data = path.read_bytes()
    expected, expected_rate = rnnadpcm.decode(data, dtype="float32", always_2d=True)
    samples, rate = reference_decoder.decode(data)
    assert rate == expected_rate
    np.testing.assert_array_equal(samples, expected, strict=True)


def test_refuses_any_altered_byte():
    data = (GOLDEN / "three-frames.rna").read_bytes()
    reference_decoder.decode(data)
    for place in range(len(data)):
        altered = bytearray(data)
        altered[place] ^= 1
        with pytest.raises(reference_decoder.InvalidStream):
            reference_decoder.decode(altered)
