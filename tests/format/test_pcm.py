import io

import numpy as np
import pytest
import soundfile

from rnnadpcm import SettingsError
from rnnadpcm.format import pcm


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("sample_format", pcm.FORMATS)
def test_bytes_mean_what_libsndfile_says(sample_format, big_endian):
    encoding, rng = pcm.Encoding(sample_format, big_endian), np.random.default_rng(1)
    data = bytes(range(256)) * 3 + rng.bytes(2400) if encoding.bits else pcm.pack(rng.normal(size=300), encoding)
    endian = "BIG" if big_endian else "LITTLE"
    expected, _ = soundfile.read(
        io.BytesIO(data), samplerate=8000, channels=1, format="RAW", subtype=sample_format, endian=endian
    )
    values = pcm.unpack(data, encoding)
    assert np.array_equal(values, expected)
    usual = data.replace(b"\x7f", b"\xff") if sample_format == "ULAW" else data
    assert pcm.pack(values, encoding) == usual


@pytest.mark.parametrize("sample_format", ["ULAW", "ALAW", "PCM_U8", "PCM_S8"])
def test_one_byte_formats_take_the_nearest_value(sample_format):
    encoding, wanted = pcm.Encoding(sample_format), np.arange(-32768, 32768, 7) / 32768
    distances = np.abs(wanted[:, None] - pcm.unpack(bytes(range(256)), encoding))
    assert np.array_equal(np.abs(pcm.unpack(pcm.pack(wanted, encoding), encoding) - wanted), distances.min(axis=1))


@pytest.mark.parametrize("bits", [8, 16, 24, 32])
def test_integers_round_and_saturate(bits):
    top = 2 ** (bits - 1)
    samples = np.array([-3e38, -1, 0.6 / top, -0.4 / top, 1, 3e38], np.float32)
    assert pcm.to_integers(samples, bits).tolist() == [-top, -top, 1, 0, top - 1, top - 1]


def test_names_of_encodings():
    assert pcm.parse_encoding("s24be") == ("PCM_24", True)
    assert pcm.parse_encoding("ULAW") == pcm.parse_encoding("mulaw") == ("ULAW", False)
    with pytest.raises(SettingsError, match="s16"):
        pcm.parse_encoding("s17")
