"""Counts the words that coding changes in a recogniser's transcript, beside Opus at the same rate.

Usage: python -m benchmarks.recogniser FILE...   (English, mono, 16 kHz, under 30 s; needs torch and transformers)
"""

import re
import sys

import numpy as np
import soundfile
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import rnnadpcm
from benchmarks import libopus
from benchmarks.tools import print_table

MODEL = "openai/whisper-base"
RATE = 16000


def edit_distance(first: list[str], second: list[str]) -> int:
    row = list(range(len(second) + 1))
    for i, word in enumerate(first, 1):
        above, row = row, [i]
        for j, other in enumerate(second):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def main(paths: list[str]) -> None:
    processor, model = WhisperProcessor.from_pretrained(MODEL), WhisperForConditionalGeneration.from_pretrained(MODEL)

    def words(samples: np.ndarray) -> list[str]:
        features = processor(samples / 32768, sampling_rate=RATE, return_tensors="pt").input_features
        tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=80)
        return re.findall(r"[a-z']+|[0-9]", processor.batch_decode(tokens, skip_special_tokens=True)[0].lower())

    originals = [soundfile.read(path, dtype="int16")[0] for path in paths]
    milliseconds = sum(map(len, originals)) / RATE * 1000
    streams = [rnnadpcm.encode(samples, RATE) for samples in originals]
    kbps = opus_setting = 8 * sum(map(len, streams)) / milliseconds
    for _ in range(3):
        opus = [libopus.round_trip(samples, RATE, opus_setting) for samples in originals]
        opus_kbps = 8 * sum(trip.size for trip in opus) / milliseconds
        opus_setting *= kbps / opus_kbps
    codecs = [
        ("rnnadpcm", kbps, [rnnadpcm.decode(stream, dtype="int16")[0] for stream in streams]),
        ("libopus", opus_kbps, [trip.decoded for trip in opus]),
    ]
    before = list(map(words, originals))
    rows = ((name, f"{rate:.1f}", sum(map(edit_distance, before, map(words, audio)))) for name, rate, audio in codecs)
    print_table(f"Changed words, of {sum(map(len, before))}", ("Codec", "kbit/s", "Changed"), rows)


if __name__ == "__main__":
    main(sys.argv[1:])
