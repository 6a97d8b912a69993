"""python -m benchmarks.live [--only PART] SPEECH

Live streams: quality beside libopus, lossless size, calls a core, delay through pipes, and memory over an hour.
SPEECH has the folders nb, wb and tel.
"""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import click
import numpy as np

import rnnadpcm
from benchmarks import judges, libopus
from benchmarks.judges import Clip, Codec, Pcm
from benchmarks.tools import ENVIRONMENT, print_table
from rnnadpcm.format import pcm

QUALITY_CASES = ("nb", 20, 13.2), ("nb", 5, 16), ("wb", 20, 24)
CALLS, CALL_SECONDS = 50, 20
DELAY_SECONDS, LEAD_IN_S = 20, 3
"""The programs are given the second to start, before the first sample."""
COMMAND = [sys.executable, "-m", "rnnadpcm"]


def opus_at(kbps: float) -> Codec:
    """Its target is corrected once for each clip, so that it spends about the rate."""

    def code(samples: Pcm, rate: int) -> tuple[int, Pcm]:
        spent = libopus.round_trip(samples[:, 0], rate, kbps).size / 125 / (len(samples) / rate)
        trip = libopus.round_trip(samples[:, 0], rate, kbps * kbps / spent)
        return trip.size, trip.decoded[:, None]

    return code


def opus_held_at(kbps: float) -> Codec:
    def code(samples: Pcm, rate: int) -> tuple[int, Pcm]:
        trip = libopus.round_trip(samples[:, 0], rate, kbps, constant=True)
        return trip.size, trip.decoded[:, None]

    return code


def quality_within(clips: Sequence[Clip], latency: float, kbps: float) -> float:
    """The highest quality, in steps of 0.05, at which the set's mean rate is at most this."""
    seconds, low, high = sum(len(clip.samples) / clip.rate for clip in clips), 60, 140
    while high - low > 1:
        middle = (low + high) // 2
        size = sum(
            len(rnnadpcm.encode(clip.samples, clip.rate, latency=latency, quality=middle / 20)) for clip in clips
        )
        low, high = (middle, high) if size / 125 / seconds <= kbps else (low, middle)
    return low / 20


def quality(speech: Path) -> None:
    def rows() -> Any:
        for band, latency, kbps in QUALITY_CASES:
            clips = judges.load(speech / band)
            best = quality_within(clips, latency, kbps)
            codecs = {
                f"`--latency {latency} --quality {best:g}`": judges.ours(latency=latency, quality=best),
                f"`--latency {latency} --bitrate {kbps}`": judges.ours(latency=latency, bitrate=kbps),
            }
            if latency == 20:
                codecs |= {f"{libopus.VERSION}, VBR": opus_at(kbps), f"{libopus.VERSION}, CBR": opus_held_at(kbps)}
            for name, codec in codecs.items():
                scores = judges.score(clips, codec)
                snr, *others = scores.pieces.mean(axis=0)
                yield f"{band}, {name}", f"{scores.kbps:.2f}", f"{snr:.1f}", *(f"{score:.3f}" for score in others)

    print_table("Quality", ["", "kbit/s", "SNR", "PESQ", "Zimtohrli", "ViSQOL"], rows())


def lossless(speech: Path) -> None:
    mu_law, rows = pcm.Encoding("ULAW"), []
    for band in "nb", "tel":
        sizes = np.zeros(2)
        for _, samples, rate in judges.load(speech / band):
            companded = pcm.to_integers(pcm.unpack(pcm.pack(samples / 32768, mu_law), mu_law), 16).reshape(
                samples.shape
            )
            sizes += [len(rnnadpcm.encode(companded, rate, lossless=True, latency=ms)) for ms in (None, 20)]
        rows.append([band, *(f"{size:,.0f}" for size in sizes), f"{sizes[1] / sizes[0] - 1:+.1%}"])
    print_table("Lossless mu-law, in bytes", ["", "File", "20 ms", "Larger by"], rows)


def talk(speech: Path, band: str, seconds: float) -> tuple[Pcm, int]:
    clips = judges.load(speech / band)
    samples = np.concatenate([clip.samples[:, 0] for clip in clips])
    return np.resize(samples, round(seconds * clips[0].rate)), clips[0].rate


def _in_turn(
    calls: Sequence[Callable[[Any], Any]], inputs: Sequence[Sequence[Any]]
) -> tuple[list[list[Any]], list[str]]:
    """Give each call its next packet in turn, as a server would. Returns the outputs, and the table's cells."""
    outputs: list[list[Any]] = [[] for _ in calls]
    times = []
    for packets in zip(*inputs, strict=True):
        for call, packet, output in zip(calls, packets, outputs, strict=True):
            started = time.thread_time()
            output.append(call(packet))
            times.append(time.thread_time() - started)
    return outputs, [f"{0.02 / np.mean(times):.0f}", f"{1000 * np.quantile(times, 0.999):.2f}"]


def speed(speech: Path) -> None:
    rows = []
    for band, options in ("nb", {}), ("nb", {"bitrate": 13.2}), ("nb", {"lossless": True}), ("wb", {}):
        samples, rate = talk(speech, band, CALLS * CALL_SECONDS)
        rnnadpcm.decode(rnnadpcm.encode(samples[:rate], rate, latency=20, **options))
        encoders = [rnnadpcm.Encoder(rate, latency=20, **options).encode for _ in range(CALLS)]
        packets, encoding = _in_turn(encoders, list(samples.reshape(CALLS, -1, rate // 50)))
        _, decoding = _in_turn([rnnadpcm.Decoder("int16").decode for _ in range(CALLS)], packets)
        rows.append([f"{band}, {options or 'default'}", *encoding, *decoding])
    heads = ["", "Calls encoded", "Slowest in 1,000, ms", "Calls decoded", "Slowest in 1,000, ms"]
    print_table(f"{CALLS} calls at 20 ms on one thread, by CPU time", heads, rows)


def _pipeline(latency: int) -> tuple[list[subprocess.Popen[bytes]], IO[bytes], IO[bytes]]:
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "bufsize": 0, "env": ENVIRONMENT}
    options = f"encode -q --latency {latency} --raw s16 --rate 8000 - -".split()
    encoder = subprocess.Popen([*COMMAND, *options], stdin=subprocess.PIPE, **pipes)
    decoder = subprocess.Popen([*COMMAND, "decode", "--format", "raw", "-", "-"], stdin=encoder.stdout, **pipes)
    assert encoder.stdin and decoder.stdout
    return [encoder, decoder], encoder.stdin, decoder.stdout


def delay(speech: Path) -> None:
    rows = []
    for latency in 5, 20:
        packets = talk(speech, "nb", DELAY_SECONDS)[0].reshape(-1, 8 * latency)
        processes, into, out_of = _pipeline(latency)
        start, delays = time.perf_counter() + LEAD_IN_S, []
        for number, packet in enumerate(packets):
            time.sleep(max(start + number * latency / 1000 - time.perf_counter(), 0))
            sent, left = time.perf_counter(), packet.nbytes
            into.write(packet.tobytes())
            while left:
                left -= len(out_of.read(left))
            delays.append(1000 * (time.perf_counter() - sent))
        into.close()
        for process in processes:
            process.wait()
        rows.append([f"{latency} ms", *(f"{ms:.2f}" for ms in (delays[0], *np.quantile(delays, [0.5, 0.99, 0.999])))])
    title = "From a packet's last sample going into `encode` to its samples leaving `decode`, in ms"
    print_table(title, ["Latency", "First", "Median", "99%", "99.9%"], rows)


def memory(speech: Path) -> None:
    minute, rows = talk(speech, "nb", 60)[0].tobytes(), []
    processes, into, out_of = _pipeline(20)

    def feed() -> None:
        with open(into.fileno(), "wb", closefd=False) as whole:
            for _ in range(60):
                whole.write(minute)

    threading.Thread(target=feed, daemon=True).start()
    received = 0
    for minutes in 1, 10, 30, 60:
        while received < minutes * len(minute):
            received += len(out_of.read(1 << 16))
        statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in processes]
        rows.append([minutes, *(f"{int(status.split('VmRSS:')[1].split()[0]) / 1024:.1f}" for status in statuses)])
    into.close()
    assert [process.wait() for process in processes] == [0, 0]
    print_table("Resident memory, in MiB", ["Minutes", "`encode`", "`decode`"], rows)


PARTS = {part.__name__: part for part in (quality, lossless, speed, delay, memory)}


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, default=list(PARTS))
def main(speech: Path, only: tuple[str, ...]) -> None:
    for name in only:
        PARTS[name](speech)


if __name__ == "__main__":
    main()
