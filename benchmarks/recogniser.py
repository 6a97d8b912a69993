"""Counts the words that coding changes in a recogniser's transcript, beside Opus at the same rate."""

import re
from pathlib import Path

import numpy as np
import soxr
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from benchmarks import judges, libopus
from benchmarks.pages import Figures, table
from benchmarks.speech import WIDE, Speech, channel_seconds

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


def recogniser(speech: Speech, work: Path) -> Figures:
    processor, model = WhisperProcessor.from_pretrained(MODEL), WhisperForConditionalGeneration.from_pretrained(MODEL)

    def words(samples: np.ndarray, rate: int) -> list[str]:
        features = processor(soxr.resample(samples / 32768, rate, RATE), sampling_rate=RATE, return_tensors="pt")
        tokens = model.generate(features.input_features, language="en", task="transcribe", max_new_tokens=MOST_TOKENS)
        return re.findall(r"[a-z']+|[0-9]", processor.batch_decode(tokens, skip_special_tokens=True)[0].lower())

    def transcripts(audio: list[tuple[np.ndarray, int]]) -> list[list[str]]:
        pieces = ((own, rate, -(-len(own) // (PIECE_SECONDS * rate))) for samples, rate in audio for own in samples.T)
        return [words(piece, rate) for own, rate, count in pieces for piece in np.array_split(own, count)]

    def row(name: str) -> list[object]:
        audio, seconds, dtx = [clip[1:] for clip in speech[name]], channel_seconds(speech[name]), name == "Calls"
        ours = [judges.ours()(*each) for each in audio]
        kbps = sum(size for size, _ in ours) / 125 / seconds
        setting, before = libopus.setting_for(kbps, audio, dtx), transcripts(audio)
        cells = [name, sum(map(len, before)), f"{kbps:.1f}"]
        for trips in ours, [libopus.code(*each, setting, dtx=dtx) for each in audio]:
            after = transcripts([(decoded, rate) for (_, decoded), (_, rate) in zip(trips, audio, strict=True)])
            cells.append(sum(map(edit_distance, before, after)))
        return cells

    heads = "Speech", "Words", "kbit/s a channel", "Changed by rnnadpcm", "Changed by libopus"
    yield "recogniser", table(heads, (row(name) for name in (WIDE, "Calls") if name in speech))
