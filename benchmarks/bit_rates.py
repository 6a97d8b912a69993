"""The sound at every bit rate, beside libopus and classical ADPCM."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks import scoring
from benchmarks.judges import Clip, Pcm, Scores, recording, samples_of
from benchmarks.pages import Figures, table
from benchmarks.picture import DEFAULT, OPUS, OURS, Curves, draw
from benchmarks.scoring import COLUMNS, cells
from benchmarks.speech import MAIN_SETS, NARROW, WIDE, Speech
from rnnadpcm.compare import peers
from rnnadpcm.settings import DEFAULT_QUALITY

QUALITIES = 0, 1, 2, 4, 5, 6, 8, 10
OTHER_SETTINGS = (
    *(({"effort": effort}, 12) for effort in (2, 3, 5)),
    ({"tune": "snr"}, 16),
    ({"tune": "snr", "effort": 5}, 16),
    *(({"bits": bits}, None) for bits in (2, 3, 4, 5)),
)
"""At 8 kHz: our options, and the mean kbit/s for which one --quality is sought, if any."""
OPUS_SETTINGS = {NARROW: (6, 8, 10, 12, 16, 24, 32), WIDE: (10, 12, 16, 20, 24, 32, 48, 64)}
CLASSICAL = {
    NARROW: ("G.726", [peers.g726_codec(kbps) for kbps in peers.G726_KBPS]),
    WIDE: ("G.722", [peers.G722]),
}


def _through_ffmpeg(codec: peers.Codec, samples: Pcm, rate: int) -> tuple[int, Pcm]:
    with closing(recording(samples / 32768, rate)) as original:
        decoded = peers.round_trip(original, codec)
    return decoded.coded_bytes, samples_of(decoded)


def _curves(name: str, clips: list[Clip]) -> Iterator[tuple[str, str, Scores]]:
    for quality in QUALITIES:
        setting, scores = scoring.ours(clips, {"quality": quality})
        yield OURS, DEFAULT if quality == DEFAULT_QUALITY else setting, scores
    for kbps in OPUS_SETTINGS[name]:
        yield OPUS, f"{kbps} kbit/s", scoring.opus(clips, kbps)
    family, codecs = CLASSICAL[name]
    for codec in codecs:
        yield family, "", scoring.score(clips, partial(_through_ffmpeg, codec))


def bit_rates(speech: Speech, work: Path) -> Figures:
    curves: Curves = {name: list(_curves(name, speech[name])) for name in MAIN_SETS}
    for name, points in curves.items():
        rows = ([family, setting, *cells(scores, COLUMNS)] for family, setting, scores in points)
        yield f"bit-rates-{name.split()[0]}", table(("Codec", "Setting", "kbit/s", *COLUMNS), rows)
    draw(curves, work / "rate-quality.png")
    results = (scoring.ours(speech[NARROW], *trial) for trial in OTHER_SETTINGS)
    rows = ([setting, *cells(scores, COLUMNS)] for setting, scores in results)
    yield "other-settings", table(("Setting", "kbit/s", *COLUMNS), rows)
