"""32-bit PCM and floats come back bit for bit, and cost no more than their information."""

import io
import random
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import needs
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import rnnadpcm
from rnnadpcm.encoder.wide import WideCoder
from rnnadpcm.format.block import BlockFormat, decode_block
from rnnadpcm.format.container import VERSION
from rnnadpcm.format.model import choose_model
from rnnadpcm.settings import Layout, Settings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SUBTYPES = {"int32": "PCM_32", "float32": "FLOAT", "float64": "DOUBLE"}
TIMES = np.arange(24000)


def exact_size(samples, **options):
    data = rnnadpcm.encode(samples, 8000, lossless=True, verify=True, **options)
    assert rnnadpcm.decode(data, dtype=samples.dtype)[0].tobytes() == samples.tobytes()
    return len(data)


@pytest.fixture(scope="module")
def fine(speech):
    """Speech with every bit of a float64 in use."""
    return speech[: len(TIMES)] / 70000 + np.random.default_rng(0).normal(0, 2e-5, len(TIMES))


def with_oddities(samples):
    info, bits = np.finfo(samples.dtype), f"u{samples.itemsize}"
    samples = samples.copy()
    samples[100:108] = [np.nan, np.inf, -np.inf, -0.0, info.smallest_subnormal, -info.tiny / 3, info.max, 1e9]
    samples.view(bits)[108:110] = samples.view(bits)[101] + 1, np.iinfo(bits).max  # A signalling NaN, and the last.
    return samples


@pytest.mark.parametrize("dtype", SUBTYPES)
@given(data=st.data())
def test_any_bits_come_back(dtype, data):
    shape = data.draw(st.tuples(st.integers(1, 300), st.integers(2, 3)))
    exact_size(data.draw(arrays(f"i{np.dtype(dtype).itemsize}", shape)).view(dtype), block_size=256)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@given(data=st.data())
def test_any_floats_come_back(dtype, data):
    exact_size(data.draw(arrays(dtype, st.integers(1, 40))))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_odd_values_cost_only_themselves(fine, dtype):
    assert exact_size(with_oddities(fine.astype(dtype))) < exact_size(fine.astype(dtype)) + 250


@pytest.mark.parametrize(
    ("make", "extra_bits"),
    [
        (lambda x: np.float32(x / 32768), 0.01),
        (lambda x: np.int32(x) << 16, 0.01),
        (lambda x: np.int32(x) << 16 | 0xFFFF, 0.1),
        (lambda x: np.float32(x), 0.1),
        (lambda x: np.float32(x) * np.float32(0.123), 0.1),
        (lambda x: np.float32(x) / np.float32(32767), 0.5),
        (lambda x: x / 32767, 1),
        (lambda x: (np.float32(x) - np.float32(x.mean())) / np.float32(x.std()), 2.5),
    ],
)
@pytest.mark.parametrize("coarsen", [lambda x: x, lambda x: np.int16(np.rint(x // 40 * 3.7))])
def test_integers_at_any_gain_cost_little_more_than_themselves(speech, coarsen, make, extra_bits):
    integers = coarsen(speech[:24000])
    assert exact_size(make(integers)) < exact_size(integers) + extra_bits * len(integers) / 8


def test_bits_that_are_always_zero_are_free(fine):
    single = np.float32(fine)
    assert exact_size(np.float64(single)) < exact_size(single) + 10
    both = np.int32(single * 2.0**31)
    assert exact_size(np.float32(both / 2**31)) == pytest.approx(exact_size(both), abs=10)


def test_a_repeated_or_silent_channel_is_nearly_free(fine):
    assert exact_size(np.stack([fine, np.zeros(len(fine)), fine], 1)) < exact_size(fine) + 20


@needs("wavpack")
@pytest.mark.parametrize(
    "make",
    [
        np.float32,
        lambda x: np.int32(x * 2**31),
        lambda x: np.float32(np.rint(x * 2**23)) * np.float32(1.2e-7),
        lambda x: np.float32(x * np.exp(-TIMES / 250)),
        lambda x: np.float32(x * np.where(TIMES // 6000 % 2, 1e-8, 1)),
        lambda x: np.float32(x * (TIMES // 6000 % 2)),
    ],
)
def test_files_come_back_and_are_smaller_than_wavpack_makes_them(cli, fine, make):
    samples = make(fine)
    soundfile.write("a.wav", samples, 8000, SUBTYPES[samples.dtype.name])
    cli("encode", "--lossless", "--verify", "a.wav", "a.rna")
    cli("decode", "a.rna", "b.wav")
    assert Path("b.wav").read_bytes() == Path("a.wav").read_bytes()
    assert rnnadpcm.read("a.rna", dtype=samples.dtype)[0].tobytes() == samples.tobytes()
    subprocess.run(["wavpack", "-q", "-hh", "-x3", "a.wav"], check=True)
    assert Path("a.rna").stat().st_size < Path("a.wv").stat().st_size


@pytest.mark.parametrize("frames", [120, 3000])
@pytest.mark.parametrize(("dtype", "endian"), [("float32", "LITTLE"), ("float64", "BIG")])
def test_a_file_of_odd_values_is_read_exactly_and_converts(cli, fine, dtype, endian, frames):
    samples = with_oddities(fine[:frames].astype(dtype))
    soundfile.write("a.wav", samples, 8000, SUBTYPES[dtype], endian=endian)
    cli("encode", "--lossless", "--verify", "a.wav", "a.rna")
    assert rnnadpcm.read("a.rna", dtype=dtype)[0].tobytes() == samples.tobytes()
    cli("decode", "a.rna", "b.wav")
    assert Path("b.wav").read_bytes() == Path("a.wav").read_bytes()
    assert "clipped" in cli("decode", "a.rna", "c.wav", "--sample-format", "s16le").stderr
    assert soundfile.read("c.wav", dtype="int16")[0][100:104].tolist() == [0, 32767, -32768, 0]
    assert all(np.isnan(rnnadpcm.read("a.rna", dtype=other)[0][108]) for other in ("float32", "float64"))


def test_a_file_that_is_stored_is_read_exactly(cli):
    noise = np.random.default_rng(0).integers(-(2**31), 2**31, 2000, np.int32)
    soundfile.write("a.wav", noise, 8000, "PCM_32")
    cli("encode", "--lossless", "a.wav", "a.rna")
    assert rnnadpcm.info("a.rna").original == "stored"
    assert np.array_equal(rnnadpcm.read("a.rna", dtype="int32")[0], noise)


def test_an_excerpt_of_one_channel_is_exact(fine):
    stereo = np.stack([fine * np.exp(-TIMES / 500), fine[::-1]], 1)
    data = rnnadpcm.encode(stereo, 8000, lossless=True, block_size=10000)
    for channel in 0, 1:
        excerpt = rnnadpcm.read(io.BytesIO(data), start=9000, stop=18001, channel=channel)[0]
        assert np.array_equal(excerpt, stereo[9000:18001, channel])


def test_a_narrower_format_that_would_round_is_refused(fine):
    with pytest.raises(rnnadpcm.SettingsError, match="losslessly"):
        rnnadpcm.encode(fine, 8000, lossless=True, sample_format="FLOAT")
    exact_size(np.float64(np.float32(fine)), sample_format="FLOAT")


@pytest.mark.parametrize("depth", SUBTYPES)
def test_damaged_remainders_do_no_harm(fine, depth):
    form, rng = BlockFormat(VERSION, Layout(8000, 1, depth), choose_model("rnn", 8000)), random.Random(0)
    samples = (np.rint(fine[:40, None] * 2**31) / 2**31).astype("f4" if depth == "float32" else "f8")
    (block,) = WideCoder(form.layout, Settings("lossless", 0), form.model).prepare(samples, 0)()
    survivors = 0
    for _ in range(300):
        payload = bytearray(block.payload)
        payload[rng.randrange(30)] = rng.randrange(256)
        with suppress(rnnadpcm.StreamError):
            survivors += decode_block(bytes(payload), 40, form).shape == samples.shape
    assert 0 < survivors < 300
