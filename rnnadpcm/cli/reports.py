"""Telling the user what became of each file, and of all of them."""

from collections import Counter

import click

from rnnadpcm.cli import messages
from rnnadpcm.files.jobs import Report
from rnnadpcm.measures import kbps, snr_db

_SUMMARY_WORDS = {
    "encoded": "encoded",
    "decoded": "decoded",
    "ok": "ok",
    "copied": "copied",
    "skipped": "skipped as done",
    "failed": "failed",
}


class Reporter:
    """Prints as reports come in. Closing it prints the last line, and exits with 1 if any file failed."""

    def __init__(self, *, as_json: bool, quiet: bool) -> None:
        self._as_json, self._quiet = as_json, quiet
        self._statuses: Counter[str] = Counter()
        self._kinds: set[str] = set()
        self._seconds, self._stream_bytes = 0.0, 0

    def add(self, report: Report) -> None:
        for warning in report.warnings:
            messages.warning(f"{report.file}: {warning}")
        if report.error:
            messages.error(report.error)
        if self._as_json:
            messages.json_line(_row(report))
        self._statuses[report.status] += 1
        if report.stream_bytes:
            self._kinds.add("lossless" if report.lossless else "lossy")
            self._seconds += report.seconds
            self._stream_bytes += report.stream_bytes

    def close_one(self, report: Report) -> None:
        audio = f"{messages.duration(report.seconds)}, {self._kind()}"
        if report.status == "encoded":
            snr = snr_db(report.signal_energy, report.noise_energy)
            unscored = "no signal" if report.noise_energy else "no error"
            fidelity = "lossless" if report.lossless else unscored if snr is None else f"SNR {snr:.1f} dB"
            self._close(f"{report.output}: {self._size()}, {fidelity}")
        elif report.status == "decoded":
            self._close(f"{report.output}: {audio}")
        else:
            self._close(None if report.error else f"{report.file}: ok, {audio}")

    def close_many(self) -> None:
        counts = [
            f"{self._statuses[status]:,} {word}" for status, word in _SUMMARY_WORDS.items() if self._statuses[status]
        ]
        line = ", ".join(counts) or "nothing to do"
        if self._kinds:
            line += f"; {messages.duration(self._seconds)} of audio in {self._size()}, {self._kind()}"
        self._close(line)

    def _kind(self) -> str:
        return " and ".join(sorted(self._kinds))

    def _size(self) -> str:
        return f"{self._stream_bytes:,} bytes, {kbps(self._stream_bytes, self._seconds):.2f} kbit/s"

    def _close(self, line: str | None) -> None:
        if line and not self._quiet:
            messages.say(line)
        if self._statuses["failed"]:
            raise click.exceptions.Exit(1)


def _row(report: Report) -> dict[str, object]:
    row: dict[str, object] = {"file": report.file, "output": report.output, "status": report.status}
    if report.stream_bytes:
        row |= {"duration": report.seconds, "bytes": report.stream_bytes, "lossless": report.lossless}
    if report.status == "encoded":
        row["kbps"] = kbps(report.stream_bytes, report.seconds)
        row["snr_db"] = snr_db(report.signal_energy, report.noise_energy)
    return row | {"warnings": report.warnings, "error": report.error and messages.explain(report.error)}
