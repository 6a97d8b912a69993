"""Opening any audio file or pipe. Content decides the format, never the name."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

from rnnadpcm.audio import pcm, signatures, sphere, wav
from rnnadpcm.audio.source import Audio, read_pcm
from rnnadpcm.errors import AudioError
from rnnadpcm.system.inputs import Input


class RawFormat(NamedTuple):
    """What a header would have said."""

    encoding: pcm.Encoding
    rate: int
    channels: int


@contextmanager
def open_audio(source: Input, raw: RawFormat | None = None) -> Iterator[Audio]:
    """Uncompressed WAV, SPHERE and raw samples are streamed. Other formats are copied out of a pipe first."""
    opening = source.peek(12)
    if raw:
        yield read_pcm(source, raw.encoding, raw.rate, raw.channels, None)
    elif opening.startswith(sphere.MAGIC):
        yield sphere.read_sphere(source)
    elif (header := wav.peek_header(source) if wav.is_wav(opening) else None) and (encoding := header.encoding()):
        yield wav.read_wav(source, header, encoding)
    else:
        with _open_with_libsndfile(source, header) as audio:
            yield audio


@contextmanager
def _open_with_libsndfile(source: Input, header: wav.WavHeader | None) -> Iterator[Audio]:
    from rnnadpcm.audio import sndfile

    opening = source.peek(signatures.SIGNATURE_BYTES)
    explain = partial(signatures.explain_refusal, opening)
    # libsndfile takes these for MPEG layer I, but they open headerless audio (-1, -257) and UTF-16 text.
    if opening.startswith((b"\xff\xff", b"\xff\xfe")):
        raise AudioError(explain(""))
    if header:
        explain = partial(signatures.explain_wav_refusal, header.code)
    unfinished = header is not None and header.unfinished
    with ExitStack() as stack:
        file = source.file
        if source.size is None or source.status is None or source.origin or unfinished:
            file = stack.enter_context(source.spooled())
        if header and unfinished:
            file.seek(header.data_at - 4)
            file.write(struct.pack("I", wav.UNKNOWN_SIZE))
            file.flush()
        audio = stack.enter_context(sndfile.read_audio(file, header, explain))
        if unfinished:
            audio.warnings.append(wav.UNFINISHED_WARNING)
        yield audio
