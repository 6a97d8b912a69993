"""Live streams through the Python interface: every mode, any cut, damage, and the bit rate."""

import gc
import io
import itertools
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from conftest import Pipe
from hypothesis import given
from hypothesis import strategies as st

import rnnadpcm
from rnnadpcm import DamagedError, Decoder, Encoder, SettingsError, StreamError
from rnnadpcm.decoder.stream import model_of
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.format import pcm
from rnnadpcm.format.packets.decoding import decode_packets
from rnnadpcm.format.packets.framing import STATE_BITS, ending
from rnnadpcm.settings import Layout
from rnnadpcm.system.inputs import Input

MODES = [{}, {"quality": 0}, {"tune": "snr"}, {"bitrate": 40}, {"bits": 3}, {"max_error": 4}, {"lossless": True}]


def snr(original, decoded):
    original, decoded = np.asarray(original, float), np.asarray(decoded, float)
    return 10 * np.log10(np.square(original).sum() / max(np.square(original - decoded).sum(), 1e-200))


def packets_of(samples, frames, rate=8000, **options):
    """The bytes that each packet's samples bring out, and those of `finish`."""
    encoder = Encoder(rate, samples.size // len(samples), 1000 * frames / rate, **options)
    return [encoder.encode(samples[at : at + frames]) for at in range(0, len(samples), frames)], encoder.finish()


def cut_at(data, cuts):
    return [data[start:stop] for start, stop in itertools.pairwise([0, *sorted(cuts), len(data)])]


def decode_pieces(pieces, dtype="int16"):
    decoder = Decoder(dtype)
    samples = np.concatenate([part for part in map(decoder.decode, pieces) if len(part)])
    decoder.finish()
    return samples


def companded(samples, law):
    encoding = pcm.Encoding(law)
    return pcm.to_integers(pcm.unpack(pcm.pack(samples / 32768, encoding), encoding), 16)


@pytest.mark.parametrize("options", MODES, ids=str)
@pytest.mark.parametrize("frames", [40, 160, 400])
def test_each_packet_comes_out_as_soon_as_it_is_whole(speech, options, frames):
    samples = np.stack([speech[:4000], speech[9000:13000]], axis=1)
    packets, closing = packets_of(samples, frames, block_size=1600, verify=True, **options)
    decoder, pieces = Decoder("int16"), []
    for number, packet in enumerate(packets, 1):
        if number * frames % 1600:
            assert len(decoder.decode(packet[:-1])) == 0
            packet = packet[-1:]
        pieces.append(decoder.decode(packet))
        assert pieces[-1].shape == (frames, 2)
    assert len(decoder.decode(closing)) == 0
    decoder.finish()

    decoded = np.concatenate(pieces)
    assert np.array_equal(decoded, rnnadpcm.decode(b"".join(packets) + closing, dtype="int16")[0])
    if "lossless" in options or "max_error" in options:
        assert np.abs(decoded.astype(int) - samples).max() == options.get("max_error", 0)
    assert snr(samples, decoded) > (10 if options.get("quality") == 0 else 18)


@given(st.sampled_from([None, 5, 20, 33.3]), st.sampled_from(MODES), st.integers(0, 1500), st.data())
def test_nothing_depends_on_the_cuts(speech, latency, options, frames, data):
    if "bitrate" in options and not latency:
        options = {}
    options = options | {"block_size": 480, "tags": {"a": "b"}}
    whole = rnnadpcm.encode(speech[:frames], 8000, latency=latency, **options)
    encoder = Encoder(8000, latency=latency, **options)
    pieces = cut_at(speech[:frames], data.draw(st.lists(st.integers(0, frames))))
    assert b"".join(map(encoder.encode, pieces)) + encoder.finish() == whole

    decoder = Decoder()
    pieces = cut_at(whole, data.draw(st.lists(st.integers(0, len(whole)), max_size=50)))
    assert np.array_equal(np.concatenate(list(map(decoder.decode, pieces))), rnnadpcm.decode(whole)[0])
    decoder.finish()
    assert rnnadpcm.info(io.BytesIO(whole)).frames == frames


@given(st.integers(0, 2**STATE_BITS - 1), st.integers(2**55 + 1, 2**STATE_BITS), st.integers(0, 2**32))
def test_an_ending_is_the_shortest_that_lies_in_the_interval(low, width, check):
    size, value = ending(low, width, check)
    cell = 2 ** (STATE_BITS - 8 * size)
    assert low <= value * cell and (value + 1) * cell <= low + width
    assert size == 0 or (low + 256 * cell - 1) // (256 * cell) * 256 * cell + 256 * cell > low + width


@pytest.mark.parametrize(
    ("rate", "channels", "latency"), [(1000, 1, 5), (11025, 3, 997), (44100, 2, 5), (96000, 1, 1000)]
)
def test_rates_channels_and_latencies(speech, rate, channels, latency):
    samples = speech[: 12000 * channels].reshape(channels, -1).T[: rate + 7]
    stream = rnnadpcm.encode(samples, rate, latency=latency, lossless=True)
    assert 0.99 * latency - 1000 / rate < rnnadpcm.info(io.BytesIO(stream)).latency <= latency
    assert np.array_equal(decode_pieces(cut_at(stream, range(0, len(stream), 700))).reshape(samples.shape), samples)
    assert (
        snr(samples.squeeze(), rnnadpcm.decode(rnnadpcm.encode(samples, rate, latency=latency), dtype="int16")[0]) > 15
    )


def test_the_grid_follows_audio_that_changes_its_kind(speech):
    part = speech[:800]
    samples = np.concatenate([companded(part, "ULAW"), companded(part, "ALAW"), part & -256, 0 * part, part])
    assert np.array_equal(decode_pieces([rnnadpcm.encode(samples, 8000, latency=20, lossless=True)]), samples)
    fine = np.concatenate([samples.astype(np.int32) << 16, part.astype(np.int32) // 4096 << 8, part * np.int32(256)])
    stream = rnnadpcm.encode(fine, 8000, latency=20, lossless=True, sample_format="PCM_24")
    assert np.array_equal(decode_pieces([stream], "int32"), fine)


@pytest.mark.parametrize("law", ["ULAW", "ALAW"])
def test_lossless_g711_is_nearly_as_small_as_a_file(speech, law):
    samples = companded(speech, law)
    live, whole = (len(rnnadpcm.encode(samples, 8000, lossless=True, latency=latency)) for latency in (20, None))
    assert live < 1.04 * whole


def test_a_call_that_opens_with_a_pause_costs_less_than_lossless():
    hiss = companded(np.random.default_rng(0).normal(0, 8, 24000), "ULAW")
    default, best, exact = (
        len(rnnadpcm.encode(hiss, 8000, latency=20, **options)) for options in ({}, {"quality": 10}, {"lossless": True})
    )
    assert default < exact / 2 and best < 1.05 * exact


def test_floats_of_any_size_keep_their_waveform(speech):
    parts = [speech[:1600] * gain for gain in (2.0**-15, 1, 1e25, 1e-30)]
    decoded = rnnadpcm.decode(rnnadpcm.encode(np.concatenate(parts).astype("f4"), 8000, latency=20, bits=4))[0]
    assert all(snr(part, again) > 15 for part, again in zip(parts, np.split(decoded, 4), strict=True))
    for part in parts:
        assert snr(part, rnnadpcm.decode(rnnadpcm.encode(part.astype("f4"), 8000, latency=20))[0]) > 20


@pytest.mark.parametrize("wild", [30, 1e30])
def test_one_wild_float_spoils_no_more_than_its_own_packet(speech, wild):
    samples = np.float32(speech[:8000] / 32768)
    spoiled = np.where(np.arange(len(samples)) == 100, np.float32(wild), samples)
    clean, other = (rnnadpcm.decode(rnnadpcm.encode(each, 8000, latency=20))[0] for each in (samples, spoiled))
    assert np.std((other - samples)[160:]) < 1.2 * np.std((clean - samples)[160:])


def test_silent_and_repeated_channels_cost_next_to_nothing(speech):
    mono = speech[:8000]
    samples = np.stack([mono, mono, 0 * mono], axis=1)
    stream = rnnadpcm.encode(samples, 8000, latency=20)
    assert len(stream) < len(rnnadpcm.encode(mono, 8000, latency=20)) + 15
    decoded = rnnadpcm.decode(stream)[0]
    assert np.array_equal(decoded[:, 0], decoded[:, 1]) and not decoded[:, 2].any()
    assert set(map(len, packets_of(0 * mono, 160)[0][1:])) == {1}


@pytest.mark.parametrize(("frames", "kbps"), [(40, 16), (160, 13.2), (160, 6), (2000, 24), (8000, 13.2)])
def test_a_bit_rate_holds_over_every_second(speech, frames, kbps):
    noise = np.random.default_rng(0).integers(-30000, 30000, 8000).astype(np.int16)
    samples = np.concatenate([speech[:16000], speech[:8000] // 3000, noise, 0 * noise, speech[:8000]])
    packets, closing = packets_of(samples, frames, bitrate=kbps, block_size=16000)
    seconds = np.convolve(list(map(len, packets)), np.ones(8000 // frames), "valid") / 125
    assert 0.9 * kbps < seconds.max() <= kbps
    decoded = decode_pieces([*packets, closing])
    assert snr(samples[:16000], decoded[:16000]) > 8 + kbps / 2
    assert np.abs(decoded[-8000:]).reshape(-1, 160).max(axis=1)[:10].all()


def test_speech_recovers_from_a_long_noise_at_a_bit_rate(speech):
    noise = np.random.default_rng(0).integers(-9000, 9000, 80000).astype(np.int16)
    alone, after = (
        rnnadpcm.decode(rnnadpcm.encode(samples, 8000, latency=20, bitrate=13.2), dtype="int16")[0][-16000:]
        for samples in (speech[:24000], np.concatenate([noise, speech[:24000]]))
    )
    assert snr(speech[8000:24000], after) > snr(speech[8000:24000], alone) - 3


@pytest.fixture(scope="module")
def short_stream(speech):
    return rnnadpcm.encode(speech[:1100], 8000, latency=10, block_size=400, quality=2)


def test_every_cut_is_noticed_and_gives_a_true_start(short_stream):
    whole = rnnadpcm.decode(short_stream)[0]
    for size in range(len(short_stream)):
        decoder = Decoder()
        samples = decoder.decode(short_stream[:size])
        assert np.array_equal(samples, whole[: len(samples)])
        with pytest.raises(DamagedError):
            decoder.finish()


def test_every_changed_byte_is_found_by_the_end_of_its_block(short_stream):
    whole, wrong_packets = rnnadpcm.decode(short_stream)[0], []
    for at in range(len(short_stream)):
        damaged = bytearray(short_stream)
        damaged[at] ^= 1 << at % 8
        decoder, pieces = Decoder(), [np.zeros(0)]
        with pytest.raises(StreamError):
            pieces += (decoder.decode(damaged[start : start + 8]) for start in range(0, len(damaged), 8))
            decoder.finish()
        given_out = np.concatenate(pieces)[: len(whole)]
        wrong = np.flatnonzero(given_out != whole[: len(given_out)])
        assert len(set(wrong // 400)) <= 1
        wrong_packets.append(len(set(wrong // 80)))
        for file in io.BytesIO(damaged), Pipe(damaged):
            with pytest.raises(StreamError):
                rnnadpcm.read(file)
    assert np.mean(wrong_packets) < 0.5


def test_any_bytes_decode_or_are_called_damaged(short_stream):
    header = StreamReader(Input(io.BytesIO(short_stream), "")).header
    header, random = replace(header, layout=Layout(8000, 2, "16")), np.random.default_rng(0)
    opening = rnnadpcm.encode(np.ones((1, 2)), 8000, latency=10).partition(b"\xb5P\0")[2]
    complaints = set()
    for size in range(400):
        with pytest.raises(DamagedError) as raised:
            decode_packets(opening[: size % 4] + random.bytes(size), 400, header, model_of(header))
        complaints.add(str(raised.value))
    assert len(complaints) > 4


def test_excerpts_from_files_and_pipes(speech):
    stream = rnnadpcm.encode(speech[:6000].reshape(2, -1).T, 8000, latency=20, block_size=500)
    whole = rnnadpcm.decode(stream)[0]
    for file in io.BytesIO(stream), Pipe(stream):
        assert np.array_equal(rnnadpcm.read(file, start=1234, stop=2345, channel=1)[0], whole[1234:2345, 1])
    assert rnnadpcm.info(Pipe(stream)) == rnnadpcm.info(io.BytesIO(stream))


@pytest.mark.parametrize("latency", [None, 50])
def test_memory_is_flat(speech, latency):
    encoder, decoder, held = Encoder(8000, latency=latency, block_size=4000, effort=1), Decoder(), []
    tracemalloc.start()
    try:
        for _ in range(10):
            decoder.decode(encoder.encode(speech[:16000]))
            sys._clear_type_cache()  # It fills, up to a bound, with the names that NumPy looks up.
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    # Keeping even the stream's own bytes would add 3 KB a round.
    assert held[-1] - held[3] < 12_000


def test_the_caller_may_use_its_buffer_again(speech):
    floats = speech[:1000].astype("f4") / 32768
    encoder, buffer, parts = Encoder(8000, latency=20), np.zeros(100, "f4"), []
    for start in range(0, 1000, 100):
        buffer[:] = floats[start : start + 100]
        parts.append(encoder.encode(buffer))
    assert b"".join(parts) + encoder.finish() == rnnadpcm.encode(floats, 8000, latency=20)


def test_refusals(speech, short_stream):
    for options in {"latency": 4}, {"latency": 1001}, {"latency": 20, "snr": 30}, {"latency": 5, "bitrate": 6}:
        with pytest.raises(SettingsError):
            Encoder(8000, **options)
    with pytest.raises(TypeError, match="bitrat"):
        Encoder(8000, bitrat=12)
    encoder = Encoder(8000, latency=20)
    with pytest.raises(rnnadpcm.AudioError, match="shaped"):
        encoder.encode(np.zeros((5, 2)))
    encoder.encode(speech[:5])
    with pytest.raises(SettingsError, match="earlier ones were int16"):
        encoder.encode(np.zeros(5))
    encoder.finish()
    with pytest.raises(SettingsError, match="finished"):
        encoder.encode(speech[:5])
    with pytest.raises(rnnadpcm.UnsupportedError, match="not an rnnadpcm stream"):
        Decoder().decode(b"RIFF")
    for pieces in [short_stream + b"x"], [short_stream, b"x"]:
        with pytest.raises(DamagedError, match="after the end"):
            decode_pieces(pieces)
