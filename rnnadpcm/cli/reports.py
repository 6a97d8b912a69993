"""Telling the user what became of each file, and of all of them."""

from collections import Counter

import click

from rnnadpcm.cli import messages
from rnnadpcm.corpus.actions import Options
from rnnadpcm.errors import Error
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.jobs import Report
from rnnadpcm.measures import kbps, snr_db

_SUMMARY_WORDS = {
    "encoded": "encoded",
    "stored": "stored uncoded",
    "decoded": "decoded",
    "ok": "ok",
    "kept": "copied as lossy already",
    "copied": "copied",
    "skipped": "skipped as done",
    "failed": "failed",
}
_MOST_NAMES = 100


class Reporter:
    """Prints as reports come in, and keeps the totals for a closing line."""

    def __init__(self, *, as_json: bool, quiet: bool) -> None:
        self._as_json, self._quiet = as_json, quiet
        self._outcomes: Counter[str] = Counter()
        self._left_out: dict[str, None] = {}
        self._kinds: set[str] = set()
        self._excerpts = False
        self._seconds, self._source_bytes, self._stream_bytes, self._samples_only = 0.0, 0, 0, 0

    @property
    def met_audio(self) -> bool:
        return bool(self._kinds or self._outcomes["failed"])

    def add(self, report: Report) -> None:
        for warning in report.warnings:
            messages.warning(f"{report.file}: {warning}")
        if report.error:
            messages.error(report.error)
        if self._as_json:
            messages.json_line(_row(report))
        self._outcomes[_outcome(report)] += 1
        self._samples_only += report.samples_only
        self._excerpts |= report.excerpt
        self._left_out |= dict.fromkeys(report.left_out)
        if report.stream_bytes:
            self._kinds.add("lossless" if report.lossless else "lossy")
            self._seconds += report.seconds
            self._source_bytes += report.source_bytes
            self._stream_bytes += report.stream_bytes

    def found_nothing(self, where: str, options: Options) -> None:
        if options is None:
            raise Error(f"{where}: no streams were found")
        messages.warning(f"{where}: no {'audio files' if isinstance(options, EncodeOptions) else 'streams'} were found")

    def summarise_one(self, report: Report) -> None:
        audio, outcome = f"{messages.duration(report.seconds)}, {self._kind()}", _outcome(report)
        if outcome == "encoded":
            fidelity = "" if report.lossless else f", {_fidelity(report)}"
            self._say(f"{report.output}: {self._size()}, {self._kind()}{fidelity}")
        elif outcome in ("stored", "kept"):
            self._say(f"{report.output}: {self._size()}, {self._kind()}, {_SUMMARY_WORDS[outcome]}")
        elif outcome == "ok":
            self._say(f"{report.file}: ok, {audio}")
        else:
            self._say(f"{report.output}: {audio if report.stream_bytes else outcome}")

    def summarise_many(self, links_out: int = 0) -> None:
        if self._samples_only:
            streams = messages.count(self._samples_only, "finished stream")
            messages.warning(f"{streams} of format 1 cannot give the files back, only the samples; -f codes them anew")
        counts = [f"{self._outcomes[each]:,} {word}" for each, word in _SUMMARY_WORDS.items() if self._outcomes[each]]
        parts = [", ".join(counts) or "nothing to do"]
        if links_out:
            parts.append(f"{messages.count(links_out, 'link')} followed out of the tree")
        if self._kinds:
            parts.append(f"{messages.duration(self._seconds)} of audio, {self._size()}, {self._kind()}")
        self._say("; ".join(parts))

    def finish(self) -> None:
        """Name the metadata that found no place, once for the whole run, and exit if any file failed."""
        if names := list(self._left_out):
            more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
            listed = ", ".join(names[:_MOST_NAMES]) + more
            messages.warning(f"the output cannot hold this metadata, which stays only in the stream: {listed}")
        if self._outcomes["failed"]:
            raise click.exceptions.Exit(1)

    def _kind(self) -> str:
        return " and ".join(sorted(self._kinds))

    def _size(self) -> str:
        before, after = self._source_bytes, self._stream_bytes
        size = f"{after:,} bytes"
        if before:
            change = f"{abs(1 - after / before):.1%} {'saved' if after <= before else 'more'}"
            size = f"{before:,} -> {size} ({change})"
        return f"{size}, {kbps(after, self._seconds):.2f} kbit/s" if self._seconds and not self._excerpts else size

    def _say(self, line: str) -> None:
        if not self._quiet:
            messages.say(line)


def _outcome(report: Report) -> str:
    if report.status == "encoded" and report.stored:
        return "stored"
    return "kept" if report.status == "copied" and report.stream_bytes else report.status


def _fidelity(report: Report) -> str:
    snr = snr_db(report.signal_energy, report.noise_energy)
    return f"SNR {snr:.1f} dB" if snr is not None else "no signal" if report.noise_energy else "no error"


def _row(report: Report) -> dict[str, object]:
    row: dict[str, object] = {"file": report.file, "output": report.output, "status": report.status}
    if report.stream_bytes:
        row |= {"duration": report.seconds, "bytes": report.stream_bytes}
        row |= {"lossless": report.lossless, "stored": report.stored}
    if report.status == "encoded":
        row |= {"source_bytes": report.source_bytes, "kbps": kbps(report.stream_bytes, report.seconds)}
        row["snr_db"] = snr_db(report.signal_energy, report.noise_energy)
    if report.left_out:
        row["left_out"] = report.left_out
    return row | {"warnings": report.warnings, "error": report.error and messages.explain(report.error)}
