import io
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import SMALL_BLOCK, Pipe, read16
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import rnnadpcm
from rnnadpcm.encoder import stream as encoder_stream
from rnnadpcm.encoder.spans import SpanCoder

SHAPES = st.tuples(st.integers(0, 300), st.integers(1, 3))
TAGS = st.dictionaries(st.text(max_size=9), st.text(max_size=200), max_size=3)


@given(arrays(np.int16, SHAPES), st.integers(1000, 768000), TAGS)
def test_lossless_round_trip(samples, rate, tags):
    stream = rnnadpcm.encode(samples, rate, lossless=True, tags=tags, verify=True)
    decoded, decoded_rate = rnnadpcm.decode(stream, dtype="int16", always_2d=True)
    assert np.array_equal(decoded, samples)
    info = rnnadpcm.info(Pipe(stream))
    assert (decoded_rate, info.rate, info.tags, info.bytes) == (rate, rate, tags, len(stream))
    assert (info.frames, info.channels) == samples.shape


@given(arrays(np.int32, SHAPES, elements=st.integers(-(2**23), 2**23 - 1)), st.integers(0, 5000))
def test_24_bit_round_trip_within_the_largest_error(samples, max_error):
    stream = rnnadpcm.encode(samples << 8, 48000, max_error=max_error, verify=True)
    decoded, _ = rnnadpcm.decode(stream, dtype="int32", always_2d=True)
    assert np.abs((decoded >> 8) - samples).max(initial=0) <= max_error


@given(
    arrays(np.float32, SHAPES, elements=st.floats(width=32, allow_nan=False, allow_infinity=False)), st.floats(0, 10)
)
def test_any_finite_floats_come_back_finite(samples, quality):
    decoded, _ = rnnadpcm.decode(rnnadpcm.encode(samples, 8000, quality=quality, verify=True), always_2d=True)
    assert decoded.shape == samples.shape
    assert np.isfinite(decoded).all()


def test_dtypes_shapes_and_scale_follow_soundfile(speech):
    stream = rnnadpcm.encode(speech[:500], 8000, lossless=True)
    for dtype, scale in ("float64", 2.0**-15), ("float32", 2.0**-15), ("int16", 1), ("int32", 65536):
        samples, _ = rnnadpcm.decode(stream, dtype=dtype)
        assert samples.dtype == dtype
        assert np.array_equal(samples, speech[:500].astype(float) * scale)
    assert rnnadpcm.decode(stream)[0].dtype == np.float64
    assert rnnadpcm.encode(speech[:500] / 32768, 8000, lossless=True, sample_format="PCM_16") == stream


def test_any_slice_equals_that_of_the_whole(small_blocks, speech):
    stream = small_blocks(speech[:2600].reshape(2, -1).T, 8000)
    whole, _ = rnnadpcm.decode(stream)
    places = st.integers(-1500, 1500) | st.integers(0, 21).map(lambda number: number * SMALL_BLOCK)

    @given(places, st.none() | places, st.sampled_from([None, 0, 1]), st.sampled_from([io.BytesIO, Pipe]))
    def check(start, stop, channel, opener):
        part, _ = rnnadpcm.read(opener(stream), start=start, stop=stop, channel=channel)
        assert np.array_equal(part, whole[start:stop] if channel is None else whole[start:stop, channel])

    check()


@pytest.mark.parametrize("mode", [{}, {"bitrate": 12}])
def test_bytes_do_not_depend_on_threads(speech, mode):
    samples = np.resize(speech, 400_000 if mode else 140_000)
    assert rnnadpcm.encode(samples, 8000, jobs=1, effort=1, **mode) == rnnadpcm.encode(
        samples, 8000, jobs=3, effort=1, **mode
    )


@pytest.mark.parametrize("frames", [100, 65536, 65537])
def test_the_coder_is_told_the_containers_bytes(monkeypatch, frames):
    spare = []

    class Watching(SpanCoder):
        def prepare(self, samples, overhead_bytes, *rest):
            blocks = super().prepare(samples, overhead_bytes, *rest)()
            spare.append(overhead_bytes + sum(len(block.payload) for block in blocks))
            return lambda: blocks

    monkeypatch.setattr(encoder_stream, "SpanCoder", Watching)
    stream = rnnadpcm.encode(np.zeros(frames, np.int16), 8000, tags={"title": "x" * 99})
    assert 0 <= sum(spare) - len(stream) <= 5 * len(spare)


def test_verify_notices_a_block_that_decodes_otherwise(monkeypatch, speech, here):
    monkeypatch.setattr(encoder_stream, "decode_block", lambda payload, frames, *_: np.zeros((frames, 1), np.float32))
    with pytest.raises(rnnadpcm.StreamError, match="verification failed"):
        rnnadpcm.write("a.rna", speech[:500], 8000, verify=True)
    assert not list(here.iterdir())


def test_file_objects_are_used_from_where_they_stand(speech):
    file = io.BytesIO()
    file.write(b"prefix")
    rnnadpcm.write(file, speech[:500], 8000, lossless=True)
    file.seek(6)
    assert np.array_equal(rnnadpcm.read(file, start=-100, dtype="int16")[0], speech[400:500])


def _decode(stream):
    return rnnadpcm.decode(stream)[0]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_threads_and_forked_workers_agree(speech):
    streams = [rnnadpcm.encode(np.resize(speech[start:], 70_000), 8000, effort=1) for start in (0, 99, 999)]
    expected = list(map(_decode, streams))
    with ThreadPoolExecutor(3) as threads:
        assert np.array_equal(list(threads.map(_decode, streams)), expected)
    with multiprocessing.get_context("fork").Pool(2) as workers:
        assert np.array_equal(workers.map_async(_decode, streams).get(60), expected)


def test_changed_samples_are_warned_of():
    with pytest.warns(rnnadpcm.AudioWarning, match="1 sample was NaN"):
        rnnadpcm.encode([0.5, np.nan], 8000)
    with pytest.warns(rnnadpcm.AudioWarning, match="clipped"):
        rnnadpcm.decode(rnnadpcm.encode([0.5, 2.0], 8000, lossless=True), dtype="int16")


SILENCE = np.zeros(9, np.int16)
MISTAKES = {
    "contradict": lambda: rnnadpcm.encode(SILENCE, 8000, quality=3, lossless=True),
    "tune and lossless": lambda: rnnadpcm.encode(SILENCE, 8000, tune="snr", lossless=True),
    "dtype": lambda: rnnadpcm.encode(SILENCE.astype(np.int64), 8000),
    "shaped": lambda: rnnadpcm.encode(np.zeros((2, 8000)), 8000),
    "sample rate": lambda: rnnadpcm.encode(SILENCE, 8),
    "whole number": lambda: rnnadpcm.encode(SILENCE, 8000.5),
    "must be text": lambda: rnnadpcm.encode(SILENCE, 8000, tags={"track": 1}),
    "tags take": lambda: rnnadpcm.encode(SILENCE, 8000, tags={"long": "x" * 2**20}),
    "more than 24 bits": lambda: rnnadpcm.encode(np.array([1, 2**30], np.int32), 8000, lossless=True, latency=20),
    "losslessly": lambda: rnnadpcm.encode([0.1], 8000, lossless=True, sample_format="PCM_24"),
    "NaN": lambda: rnnadpcm.encode([np.nan], 8000, lossless=True, sample_format="PCM_16"),
    "no channel 1": lambda: rnnadpcm.decode(rnnadpcm.encode(SILENCE, 8000), channel=1),
    "not an rnnadpcm stream": lambda: rnnadpcm.decode(b"RIFF...."),
    "use read": lambda: rnnadpcm.decode("a.rna"),
    "binary file": lambda: rnnadpcm.read(io.StringIO()),
    "effort must be from 1 to 5, not 3.0": lambda: rnnadpcm.encode(np.zeros(9), 8000, effort=3.0),
    "jobs must be at least 1": lambda: rnnadpcm.encode(np.zeros(9), 8000, jobs=-1),
    "binary file object, not StringIO": lambda: rnnadpcm.write(io.StringIO(), np.zeros(9), 8000),
    "missing.rna: No such file": lambda: rnnadpcm.info("missing.rna"),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_mistakes_raise_our_errors(words):
    with pytest.raises(rnnadpcm.Error, match=words):
        MISTAKES[words]()


def test_write_does_not_replace_a_recording(talk):
    with pytest.raises(rnnadpcm.FileError, match="audio extension"):
        rnnadpcm.write("talk.wav", talk, 8000)
    assert np.array_equal(read16("talk.wav"), talk)
