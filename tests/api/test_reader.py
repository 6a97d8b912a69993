"""`open` reads as soundfile does, and decodes no more than it must."""

import io
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import numpy as np
import pytest
import soundfile
from conftest import SMALL_BLOCK, Pipe
from hypothesis import given
from hypothesis import strategies as st

import rnnadpcm
from rnnadpcm.decoder import stream as decoder_stream
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.system.inputs import Input

FRAMES = 700
DTYPES = st.sampled_from(["float64", "float32", "int32", "int16"])
READS = st.tuples(st.just("read"), st.integers(-1, 200), DTYPES, st.booleans(), st.sampled_from([None, 0]))
SEEKS = st.one_of(
    st.tuples(st.just("seek"), st.integers(0, FRAMES)),
    st.tuples(st.just("seek"), st.integers(-FRAMES, 0), st.just(os.SEEK_END)),
)


@pytest.fixture
def decoded_frames(monkeypatch):
    """How far each block was decoded."""
    counts, decode_block = [], decoder_stream.decode_block

    def counting(*arguments):
        samples = decode_block(*arguments)
        counts.append(len(samples))
        return samples

    monkeypatch.setattr(decoder_stream, "decode_block", counting)
    return counts


@pytest.mark.parametrize(("channels", "subtype"), [(1, "PCM_16"), (2, "PCM_16"), (1, "stored")])
def test_any_reads_and_seeks_agree_with_soundfile(cli, speech, channels, subtype):
    samples = speech[: FRAMES * channels].reshape(channels, -1).T
    if subtype == "stored":
        samples = np.random.default_rng(3).integers(-32768, 32768, FRAMES).astype(np.int16)
    soundfile.write("a.wav", samples, 8000)
    cli("encode", "--lossless", "--block-size", SMALL_BLOCK, "a.wav", "a.rna")
    assert (rnnadpcm.info("a.rna").original == "stored") == (subtype == "stored")

    @given(st.lists(READS | SEEKS, max_size=12))
    def check(calls):
        with rnnadpcm.open("a.rna") as ours, soundfile.SoundFile("a.wav") as theirs:
            assert (ours.samplerate, ours.channels, ours.frames) == (8000, channels, FRAMES)
            for name, *arguments in calls:
                found, expected = (getattr(file, name)(*arguments) for file in (ours, theirs))
                np.testing.assert_array_equal(found, expected, strict=True)
                assert ours.tell() == theirs.tell()

    check()


@given(st.integers(1, 300), st.integers(0, 299), st.integers(-1, 900), st.sampled_from([None, 0]), st.booleans())
def test_blocks_agree_with_soundfile(size, overlap, frames, fill_value, piped):
    samples, overlap = np.arange(FRAMES, dtype=np.int16) % 50, overlap % size
    wav, stream = io.BytesIO(), rnnadpcm.encode(samples, 8000, lossless=True, block_size=256)
    soundfile.write(wav, samples, 8000, format="WAV")
    wav.seek(0)
    options = {"overlap": overlap, "frames": min(frames, FRAMES), "dtype": "int16", "fill_value": fill_value}
    with rnnadpcm.open((Pipe if piped else io.BytesIO)(stream)) as ours, soundfile.SoundFile(wav) as theirs:
        found, expected = (list(map(list, file.blocks(size, **options))) for file in (ours, theirs))
    assert found == expected


def test_a_crop_stops_at_its_end_and_pieces_decode_each_block_once(speech, decoded_frames):
    stream = rnnadpcm.encode(speech[:4000], 8000, block_size=1000)
    whole, _ = rnnadpcm.decode(stream)
    with rnnadpcm.open(io.BytesIO(stream)) as file:
        decoded_frames.clear()
        file.seek(1900)
        assert np.array_equal(file.read(250), whole[1900:2150])
        assert decoded_frames == [1000, 150]
        decoded_frames.clear()
        file.seek(0)
        assert np.array_equal(np.concatenate(list(file.blocks(70))), whole)
        assert decoded_frames == [70, 1000, 1000, 1000, 1000]


@pytest.mark.parametrize("opener", [io.BytesIO, Pipe])
def test_damage_is_an_error_each_time_it_is_read(small_blocks, speech, opener):
    stream = bytearray(small_blocks(speech[:FRAMES], 8000))
    stream[len(stream) // 2] ^= 1
    with rnnadpcm.open(opener(bytes(stream))) as file:
        file.read(10)
        for _ in range(2):
            with pytest.raises(rnnadpcm.Error, match=r"^<data>: "):
                file.read()


def test_mistakes_raise_our_errors(talk):
    rnnadpcm.write("a.rna", [0.5, 2.0], 8000, lossless=True)
    with pytest.raises(rnnadpcm.UnsupportedError, match=r"talk\.wav: not an rnnadpcm stream"):
        rnnadpcm.open("talk.wav")
    with pytest.raises(rnnadpcm.FileError, match="cannot seek"):
        rnnadpcm.open(Pipe(Path("a.rna").read_bytes())).seek(0)
    with rnnadpcm.open("a.rna") as file:
        with pytest.raises(rnnadpcm.SettingsError, match="no frame 3"):
            file.seek(3)
        with pytest.warns(rnnadpcm.AudioWarning, match="clipped"):
            file.read(dtype="int16")
    with pytest.raises(rnnadpcm.FileError, match="closed"):
        file.read()


def an_hour_of(stream):
    """The stream's one full block, over and over."""
    reader = StreamReader(Input(io.BytesIO(stream), "block"))
    writer, (block,) = StreamWriter(reader.header), reader.blocks()
    count = 3600 * reader.header.layout.rate // block.frames
    blocks = [writer.block(block.frames, block.payload) for _ in range(count)]
    return b"".join([writer.packed_header, *blocks, writer.end(count * block.frames, 0, 0)])


@pytest.mark.parametrize("size", [16384, 65536])
def test_a_crop_of_an_hour_over_http_takes_four_requests(speech, size):
    short = rnnadpcm.encode(np.resize(speech, size), 16000, effort=1, block_size=size)
    hour, sent = an_hour_of(short), []

    class Ranges(BaseHTTPRequestHandler):
        def do_HEAD(self, status=200, length=None):
            self.send_response(status)
            self.send_header("Content-Length", str(length or len(hour)))
            self.end_headers()

        def do_GET(self):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            sent.append(last + 1 - first)
            self.do_HEAD(206, sent[-1])
            self.wfile.write(hour[first : last + 1])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            with fsspec.filesystem("http").open(f"http://127.0.0.1:{server.server_port}/a", cache_type="none") as file:
                crop, _ = rnnadpcm.read(file, start=500 * size - 100, stop=500 * size + 8000)
        finally:
            server.shutdown()
    assert np.array_equal(crop, np.roll(rnnadpcm.decode(short)[0], 100)[:8100])
    assert len(sent) <= 4
    assert sum(sent) < 2 * len(short) + 64_000
