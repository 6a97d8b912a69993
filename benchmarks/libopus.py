"""The system's libopus, called at the audio's own rate. At 8 kHz that is clearly better than opusenc."""

import ctypes
import ctypes.util
import time
from typing import NamedTuple

import numpy as np

APPLICATION_AUDIO, SIGNAL_VOICE = 2049, 3001
SET_BITRATE, SET_COMPLEXITY, SET_VBR_CONSTRAINT, SET_SIGNAL, GET_LOOKAHEAD = 4002, 4010, 4020, 4024, 4027
SET_VBR = 4006

library = ctypes.CDLL(ctypes.util.find_library("opus"))
library.opus_get_version_string.restype = ctypes.c_char_p
VERSION = library.opus_get_version_string().decode()


class RoundTrip(NamedTuple):
    size: int
    """Of the packets alone, with no container."""
    decoded: np.ndarray
    encode_s: float
    decode_s: float


def round_trip(samples: np.ndarray, rate: int, kbps: float, constant: bool = False) -> RoundTrip:
    """Unconstrained VBR, or a `constant` rate, at complexity 10, in frames of 20 ms, with the delay removed."""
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
        SET_SIGNAL: SIGNAL_VOICE,
    }
    for request, value in (settings | {GET_LOOKAHEAD: ctypes.byref(delay)}).items():
        library.opus_encoder_ctl(encoder, request, value)

    size = rate // 50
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
