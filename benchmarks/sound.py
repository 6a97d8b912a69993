"""Our sound beside that of libopus at the same rate, in files and live."""

from pathlib import Path

import numpy as np

from benchmarks import libopus, scoring
from benchmarks.judges import Scores
from benchmarks.pages import Figures, table
from benchmarks.scoring import COLUMNS, OPINIONS, cells, means
from benchmarks.speech import NARROW, WIDE, Speech

TRIALS = (
    (NARROW, {"bitrate": 8}, None),
    (NARROW, {"effort": 1}, 12),
    (NARROW, {}, None),
    (WIDE, {"bitrate": 13.2}, None),
    (WIDE, {}, None),
    ("22 to 24 kHz", {}, None),
    ("48 kHz", {}, None),
    ("Calls", {}, None),
)
"""The set, our options, and the mean kbit/s for which one --quality is sought, if any."""
HEADLINE_SETS = NARROW, WIDE, "48 kHz", "Calls"
FULL_BAND_SECONDS = 10
"""Only so much of each file at 48 kHz is scored, since ViSQOL is slow there."""
LIVE_TRIALS = (NARROW, 20, 13.2), (NARROW, 5, 16), (WIDE, 20, 24)
"""The set, the latency in ms, and kbit/s."""
SHOWN = "SNR", *OPINIONS


def _least_leads(ours: Scores, opus: Scores) -> str:
    names, columns = np.array(ours.names), [list(COLUMNS).index(name) for name in OPINIONS]
    leads = (ours.pieces - opus.pieces)[:, columns]
    least = np.nanmin([np.nanmean(leads[names == name], axis=0) for name in set(ours.names)], axis=0)
    return " / ".join(f"{lead:+.2f}" for lead in least)


def sound(speech: Speech, work: Path) -> Figures:
    rows, headline = [], []
    for name, options, mean_kbps in (trial for trial in TRIALS if trial[0] in speech):
        clips, dtx = speech[name], name == "Calls"
        if name == "48 kHz":
            clips = [clip._replace(samples=clip.samples[: FULL_BAND_SECONDS * clip.rate]) for clip in clips]
        setting, ours = scoring.ours(clips, options, mean_kbps)
        opus = scoring.opus_like(clips, ours.kbps, dtx)
        rows.append([name, setting, *cells(ours, SHOWN), _least_leads(ours, opus)])
        rows.append(["", "libopus with DTX" if dtx else "libopus", *cells(opus, SHOWN), ""])
        if name in HEADLINE_SETS and not options:
            pairs = (f"{means(ours)[judge]:.2f} / {means(opus)[judge]:.2f}" for judge in OPINIONS)
            headline.append([name, f"{ours.kbps:.1f}", *pairs])
    yield "sound", table(("Speech", "Codec", "kbit/s a channel", *SHOWN, "Least lead on a file"), rows)
    yield "headline-sound", table(("Speech", "kbit/s a channel", *OPINIONS), headline)


def live_sound(speech: Speech, work: Path) -> Figures:
    rows = []
    for name, latency, kbps in LIVE_TRIALS:
        clips = speech[name]
        results = [
            scoring.ours(clips, {"latency": latency}, kbps),
            scoring.ours(clips, {"latency": latency, "bitrate": kbps}),
        ]
        if latency == libopus.FRAME_MS:
            constant = scoring.opus(clips, kbps, constant=True)
            results += [("libopus, VBR", scoring.opus_like(clips, kbps)), ("libopus, CBR", constant)]
        rows += [[name, setting, *cells(scores, SHOWN)] for setting, scores in results]
    yield "live-sound", table(("Speech", "Codec", "kbit/s", *SHOWN), rows)
