"""Counts the words that coding changes in a recogniser's transcript, beside Opus at the same rate.

Usage: python -m benchmarks.recogniser FOLDER   (English speech; needs torch, transformers and soxr)
"""

import re
import sys
from pathlib import Path

import numpy as np
import soxr
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from benchmarks import judges, libopus
from benchmarks.tools import print_table

MODEL = "openai/whisper-base"
RATE = 16000
PIECE_SECONDS = 30
"""All that the recogniser hears at once."""
MOST_TOKENS = 100


def edit_distance(first: list[str], second: list[str]) -> int:
    row = list(range(len(second) + 1))
    for i, word in enumerate(first, 1):
        above, row = row, [i]
        for j, other in enumerate(second):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def main(folder: Path) -> None:
    processor, model = WhisperProcessor.from_pretrained(MODEL), WhisperForConditionalGeneration.from_pretrained(MODEL)

    def words(samples: np.ndarray, rate: int) -> list[str]:
        features = processor(soxr.resample(samples / 32768, rate, RATE), sampling_rate=RATE, return_tensors="pt")
        tokens = model.generate(features.input_features, language="en", task="transcribe", max_new_tokens=MOST_TOKENS)
        return re.findall(r"[a-z']+|[0-9]", processor.batch_decode(tokens, skip_special_tokens=True)[0].lower())

    def transcripts(audio: list[tuple[np.ndarray, int]]) -> list[list[str]]:
        pieces = ((own, rate, -(-len(own) // (PIECE_SECONDS * rate))) for samples, rate in audio for own in samples.T)
        return [words(piece, rate) for own, rate, count in pieces for piece in np.array_split(own, count)]

    clips = [clip[1:] for clip in judges.load(folder)]
    seconds, dtx = sum(samples.size / rate for samples, rate in clips), clips[0][0].shape[1] > 1
    ours = [judges.ours()(*clip) for clip in clips]
    setting = libopus.setting_for(sum(size for size, _ in ours) / 125 / seconds, clips, dtx)
    before, rows = transcripts(clips), []
    for name, trips in ("rnnadpcm", ours), ("libopus", [libopus.code(*clip, setting, dtx) for clip in clips]):
        after = transcripts([(decoded, rate) for (_, decoded), (_, rate) in zip(trips, clips, strict=True)])
        kbps = sum(size for size, _ in trips) / 125 / seconds
        rows.append((name, f"{kbps:.1f}", sum(map(edit_distance, before, after))))
    print_table(f"Changed words, of {sum(map(len, before))}", ("Codec", "kbit/s a channel", "Changed"), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
