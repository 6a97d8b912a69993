"""Streaming uncompressed samples out of a file or a pipe."""

from collections.abc import Generator, Iterator

from rnnadpcm.audio.containers.header import Header
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.source import CHUNK_FRAMES, Audio, PlainSamples
from rnnadpcm.format import pcm
from rnnadpcm.settings import Exact
from rnnadpcm.system.inputs import Input


def read_uncompressed(source: Input, header: Header, encoding: pcm.Encoding) -> Audio:
    """All the audio, whatever length the header gives. A pipe shows its trailer only after the samples."""
    audio = Audio(
        header.rate,
        header.channels,
        encoding.sample_format,
        live=source.size is None,
        plain_samples=PlainSamples(header.start, encoding),
        warnings=header.warnings,
    )
    audio.share(header)
    frame_bytes, size = header.channels * encoding.width, header.size
    chunk_bytes = frame_bytes * CHUNK_FRAMES
    if source.size is not None and size is not None and header.read_trailer(Lookahead(source)):
        size = None
    if size is not None or source.size is not None:
        audio.expected_frames = ((source.size or 0) - header.start if size is None else size) // frame_bytes
    source.seek(header.start)

    def frames_until(stop: int | None, spare: bytes) -> Generator[Exact, None, bytes]:
        """Returns the bytes of a last frame that is not whole."""
        while most := chunk_bytes if stop is None else min(chunk_bytes, stop - source.position):
            data = source.read_some(frame_bytes, most)
            if not data:
                break
            data = spare + data
            whole = len(data) - len(data) % frame_bytes
            spare = data[whole:]
            if whole:
                yield pcm.unpack(data[:whole], encoding).reshape(-1, header.channels)
        return spare

    def chunks() -> Iterator[Exact]:
        spare = yield from frames_until(None if size is None else header.start + size, b"")
        done = source.position - header.start
        if size is not None and done // frame_bytes < size // frame_bytes:
            audio.warn_cut(done // frame_bytes, size // frame_bytes)
            return
        if source.size is None and done == size and header.read_trailer(Lookahead(source)):
            audio.expected_frames = None
            spare = yield from frames_until(None, spare)
        if spare.strip(b"\0"):
            audio.warnings.append(
                f"the last frame is incomplete ({len(spare)} of {frame_bytes} bytes), and was dropped"
            )

    audio.chunks = chunks()
    return audio
