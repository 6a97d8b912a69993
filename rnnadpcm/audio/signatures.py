"""Telling audio from other files, by name and by first bytes."""

import re

from rnnadpcm.errors import AudioError
from rnnadpcm.format.container import MAGIC
from rnnadpcm.system.inputs import Input

STREAM_SUFFIX = ".rna"
SIGNATURE_BYTES = 16

CONTAINERS = {
    **dict.fromkeys((".wav", ".wave", ".bwf"), "wav"),
    **dict.fromkeys((".sph", ".nist"), "sph"),
    **dict.fromkeys((".aiff", ".aif", ".aifc"), "aiff"),
    **dict.fromkeys((".au", ".snd"), "au"),
    **dict.fromkeys((".raw", ".pcm"), "raw"),
    **{f".{name}": name for name in ("flac", "caf", "w64", "rf64")},
}
"""The containers that can be written, by extension."""

CODED_SUFFIXES = {
    *(".mp3", ".mp2", ".ogg", ".oga", ".opus", ".spx", ".m4a", ".m4b", ".aac", ".wma", ".amr", ".awb", ".ac3", ".mka"),
    *(".wv", ".ape", ".tta", ".shn", ".wv1", ".wv2", ".voc", ".gsm", ".vox", ".g722", ".g729"),
}
_HEADERLESS_SUFFIXES = {
    *(".ul", ".al", ".ulaw", ".alaw", ".mulaw", ".ulw", ".alw", ".pcmu", ".pcma", ".l16", ".sln", ".slin"),
    *(f".sln{khz}" for khz in (12, 16, 24, 32, 44, 48, 96, 192)),
    *(f".r{khz}" for khz in (8, 16, 24, 32)),
}
"""As Asterisk and FreeSWITCH name them."""
AUDIO_SUFFIXES = {*CONTAINERS, *CODED_SUFFIXES, *_HEADERLESS_SUFFIXES}
RECORDING_SUFFIXES = {*AUDIO_SUFFIXES, STREAM_SUFFIX}

_SIGNATURES = {
    "WAV": rb"(RIFF|RIFX|RF64|BW64).{4}WAVE|riff\.\x91",
    "SPHERE": rb"NIST_1A\s",
    "AIFF": rb"FORM.{4}AIF",
    "AU": rb"\.snd\0",
    "CAF": rb"caff\0",
    "FLAC": rb"fLaC[\0\x80]",
    "Ogg": rb"OggS\0",
    "audio after an ID3 tag": rb"ID3[\x02-\x04]",
    "M4A": rb".{4}ftypM4[AB]",
    "AMR": rb"#!AMR",
    "WavPack": rb"wvpk",
    "Monkey's Audio": rb"MAC [\x80-\xff]\x0f",
    "shorten": rb"ajkg[\x00-\x03]",
}
"""Of files that hold nothing but audio. A video in a folder is not taken for its sound."""
LONG_MARKS = (
    *(b"WAVE" + first for first in (b"fmt ", b"JUNK", b"bext", b"ds64")),
    *(b"AIFFCOMM", b"AIFCFVER", b"NIST_1A\n", b"fLaC\0\0\0\x22", b"OggS\0\x02\0\0", b"ftypM4A "),
    *(b"Xing\0\0\0\x0f", b"Info\0\0\0\x0f"),
)
"""From near the start of audio files, the last two of MP3. Compressed audio holds none of them by chance."""


def suffix_of(name: str) -> str:
    """The last extension in lower case, with its dot."""
    found = re.search(r"\.[^./\\]*\Z", name)
    return found[0].lower() if found else ""


def format_of(opening: bytes) -> str | None:
    return next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, opening, re.DOTALL)), None)


def has_audio_signature(opening: bytes) -> bool:
    """Whether these first bytes are surely those of audio, readable or not."""
    return format_of(opening) is not None


def may_be_raw(name: str, opening: bytes) -> bool:
    """Whether a file can hold bare samples. MP3 and its like have no sure signature, so their names tell."""
    return suffix_of(name) not in CODED_SUFFIXES and not has_audio_signature(opening)


def is_stream(opening: bytes) -> bool:
    return opening.startswith(MAGIC)


def holds_stream(source: Input) -> bool:
    """It waits for no more of a pipe than it must."""
    return is_stream(source.peek(len(MAGIC)))


def joined_files() -> AudioError:
    return AudioError("several audio files are joined end to end in it; encode them one by one")
