"""The system's libopus, called at the audio's own rate.

LIBOPUS may give the path of another build.
"""

import ctypes
import ctypes.util
import os
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rnnadpcm.compare.peers import OPUS_HZ

APPLICATION_AUDIO, SIGNAL_VOICE = 2049, 3001
SET_BITRATE, SET_COMPLEXITY, SET_VBR_CONSTRAINT, SET_SIGNAL, GET_LOOKAHEAD = 4002, 4010, 4020, 4024, 4027
SET_VBR, SET_DTX = 4006, 4016
FRAME_MS = 20

library = ctypes.CDLL(os.environ.get("LIBOPUS") or ctypes.util.find_library("opus"))
library.opus_get_version_string.restype = ctypes.c_char_p
VERSION = library.opus_get_version_string().decode()


class RoundTrip(NamedTuple):
    size: int
    """Of the packets alone, with no container."""
    decoded: np.ndarray
    encode_s: float
    decode_s: float


def round_trip(samples: np.ndarray, rate: int, kbps: float, constant: bool = False, dtx: bool = False) -> RoundTrip:
    """Unconstrained VBR, or a `constant` rate, at complexity 10, with the delay removed."""
    encoder = ctypes.create_string_buffer(library.opus_encoder_get_size(1))
    decoder = ctypes.create_string_buffer(library.opus_decoder_get_size(1))
    library.opus_encoder_init(encoder, rate, 1, APPLICATION_AUDIO)
    library.opus_decoder_init(decoder, rate, 1)
    delay = ctypes.c_int()
    settings = {
        SET_BITRATE: round(kbps * 1000),
        SET_COMPLEXITY: 10,
        SET_VBR_CONSTRAINT: 0,
        SET_VBR: int(not constant),
        SET_DTX: int(dtx),
        SET_SIGNAL: SIGNAL_VOICE,
    }
    for request, value in (settings | {GET_LOOKAHEAD: ctypes.byref(delay)}).items():
        library.opus_encoder_ctl(encoder, request, value)

    size = rate * FRAME_MS // 1000
    audio = np.pad(samples, (0, delay.value + -(len(samples) + delay.value) % size))
    frames = [ctypes.c_void_p(audio.ctypes.data + start) for start in range(0, audio.nbytes, 2 * size)]
    packet, packets, started = ctypes.create_string_buffer(1500), [], time.process_time()
    for frame in frames:
        length = library.opus_encode(encoder, frame, size, packet, len(packet))
        packets.append(packet[:length])
    encoded = time.process_time()
    for frame, data in zip(frames, packets, strict=True):
        library.opus_decode(decoder, data, len(data), frame, size, 0)
    decode_s = time.process_time() - encoded
    return RoundTrip(sum(map(len, packets)), audio[delay.value :][: len(samples)], encoded - started, decode_s)


def code(samples: np.ndarray, rate: int, kbps: float, **options: bool) -> tuple[int, np.ndarray]:
    """The size and the decoded samples for any rate, with each column coded apart at `kbps`."""
    import soxr

    own_rate = min(each for each in OPUS_HZ if each >= min(rate, OPUS_HZ[-1]))
    columns = samples if own_rate == rate else soxr.resample(samples, rate, own_rate)
    trips = [round_trip(np.ascontiguousarray(column), own_rate, kbps, **options) for column in columns.T]
    decoded = np.stack([trip.decoded for trip in trips], axis=1)
    if own_rate != rate:
        decoded = np.resize(soxr.resample(decoded, own_rate, rate), samples.shape)
    return sum(trip.size for trip in trips), decoded


def setting_for(kbps: float, clips: Sequence[tuple[np.ndarray, int]], dtx: bool = False) -> float:
    """The bit rate to ask for, so that each channel of these samples takes about `kbps`."""
    setting, seconds = kbps, sum(samples.size / rate for samples, rate in clips)
    for _ in range(2):
        setting *= kbps * 125 * seconds / sum(code(samples, rate, setting, dtx=dtx)[0] for samples, rate in clips)
    return setting
