"""Live streams: the calls that a core can carry, and the delay through real pipes."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

import rnnadpcm
from benchmarks.judges import Clip
from benchmarks.pages import Figures, table
from benchmarks.speech import NARROW, WIDE, Speech, joined
from benchmarks.tools import ENVIRONMENT

CALLS, CALL_SECONDS = 50, 10
CALL_OPTIONS = (NARROW, {}), (NARROW, {"bitrate": 13.2}), (NARROW, {"lossless": True}), (WIDE, {})
DELAY_SECONDS = 20
LEAD_IN_S = 3
"""The programs are given this long to start, before the first sample."""
COMMAND = [sys.executable, "-m", "rnnadpcm"]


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


def _calls_row(clips: list[Clip], options: dict[str, Any]) -> list[str]:
    samples, rate = joined(clips, CALLS * CALL_SECONDS)
    rnnadpcm.decode(rnnadpcm.encode(samples[:rate], rate, latency=20, **options))
    encoders = [rnnadpcm.Encoder(rate, latency=20, **options).encode for _ in range(CALLS)]
    packets, encoding = _in_turn(encoders, list(samples.reshape(CALLS, -1, rate // 50)))
    _, decoding = _in_turn([rnnadpcm.Decoder("int16").decode for _ in range(CALLS)], packets)
    return [", ".join(f"`{name}={value}`" for name, value in options.items()) or "default", *encoding, *decoding]


def _pipeline(latency: int) -> tuple[list[subprocess.Popen[bytes]], IO[bytes], IO[bytes]]:
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "bufsize": 0, "env": ENVIRONMENT}
    options = f"encode -q --latency {latency} --raw s16 --rate 8000 - -".split()
    encoder = subprocess.Popen([*COMMAND, *options], stdin=subprocess.PIPE, **pipes)
    decoder = subprocess.Popen([*COMMAND, "decode", "--format", "raw", "-", "-"], stdin=encoder.stdout, **pipes)
    assert encoder.stdin and decoder.stdout
    return [encoder, decoder], encoder.stdin, decoder.stdout


def _delay_row(clips: list[Clip], latency: int) -> list[str]:
    samples, rate = joined(clips, DELAY_SECONDS)
    processes, into, out_of = _pipeline(latency)
    start, delays = time.perf_counter() + LEAD_IN_S, []
    for number, packet in enumerate(samples.reshape(-1, rate * latency // 1000)):
        time.sleep(max(start + number * latency / 1000 - time.perf_counter(), 0))
        sent, left = time.perf_counter(), packet.nbytes
        into.write(packet.tobytes())
        while left:
            if not (received := out_of.read(left)):
                raise RuntimeError("the live pipeline has ended early")
            left -= len(received)
        delays.append(1000 * (time.perf_counter() - sent))
    into.close()
    for process in processes:
        process.wait()
    return [f"{latency} ms", *(f"{ms:.2f}" for ms in (delays[0], *np.quantile(delays, [0.5, 0.99, 0.999])))]


def live_speed(speech: Speech, work: Path) -> Figures:
    heads = "Speech", "Mode", "Calls encoded", "Slowest in 1,000, ms", "Calls decoded", "Slowest in 1,000, ms"
    yield "live-calls", table(heads, ([name, *_calls_row(speech[name], options)] for name, options in CALL_OPTIONS))
    rows = (_delay_row(speech[NARROW], latency) for latency in (5, 20))
    yield "live-delay", table(("Latency", "First packet", "Median", "99%", "99.9%"), rows)
