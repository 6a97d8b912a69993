"""Telling audio from other files, by name and by first bytes."""

import re

from rnnadpcm.format.container import MAGIC

STREAM_SUFFIX = ".rna"
SIGNATURE_BYTES = 1024

CONTAINERS = {
    **dict.fromkeys((".wav", ".wave", ".bwf"), "wav"),
    **dict.fromkeys((".sph", ".nist"), "sph"),
    **dict.fromkeys((".aiff", ".aif", ".aifc"), "aiff"),
    **dict.fromkeys((".au", ".snd"), "au"),
    **dict.fromkeys((".raw", ".pcm"), "raw"),
    **{f".{name}": name for name in ("flac", "caf", "w64", "rf64")},
}
"""The containers that can be written, by extension."""

_CODED_SUFFIXES = {
    *(".mp3", ".mp2", ".ogg", ".oga", ".opus", ".spx", ".m4a", ".m4b", ".aac", ".wma", ".amr", ".awb", ".ac3", ".mka"),
    *(".wv", ".ape", ".tta", ".shn", ".wv1", ".wv2", ".voc", ".gsm", ".vox", ".g722", ".g729"),
}
AUDIO_SUFFIXES = {*CONTAINERS, *_CODED_SUFFIXES, ".sln", ".ul", ".al", ".ulaw", ".alaw", ".mulaw"}
RECORDING_SUFFIXES = {*AUDIO_SUFFIXES, STREAM_SUFFIX}

_READABLE = (
    rb"(?s)(RIFF|RIFX|RF64|BW64).{4}WAVE|riff\.\x91|NIST_1A\s|fLaC[\0\x80]|OggS\0|ID3[\x02-\x04]"
    rb"|FORM.{4}AIF|\.snd\0|caff\0"
)
_UNREADABLE = {
    rb"(?s).{4}ftypM4[AB]": "AAC or ALAC in MP4 (M4A)",
    rb"#!AMR": "AMR",
    rb"wvpk": "WavPack",
    rb"MAC [\x80-\xff]\x0f": "Monkey's Audio",
    rb"ajkg[\x00-\x03]": "shorten",
}
_LESS_CERTAIN = {
    rb"(?s).{4}ftyp": "MP4",
    rb"\xff[\xf1\xf9]": "AAC",
    rb"\x1aE\xdf\xa3": "Matroska or WebM",
    rb"0&\xb2u\x8ef": "WMA",
}
_WAV_CODECS = {
    **dict.fromkeys((0x14, 0x45, 0x64), "G.726"),
    **dict.fromkeys((0x65, 0x28F), "G.722"),
    **dict.fromkeys((0x160, 0x161), "WMA"),
    **{0x22: "TrueSpeech", 0x42: "G.723.1", 0x83: "G.729", 0xFF: "AAC", 0x2000: "AC-3"},
}
_CONVERT = "convert it first, as in: ffmpeg -i FILE -f wav - | rnnadpcm encode - OUT"


def suffix_of(name: str) -> str:
    """The last extension in lower case, with its dot."""
    found = re.search(r"\.[^./\\]*\Z", name)
    return found[0].lower() if found else ""


def has_audio_signature(opening: bytes) -> bool:
    """Whether these first bytes are surely those of audio, readable or not."""
    return any(re.match(pattern, opening) for pattern in (_READABLE, *_UNREADABLE))


def may_be_raw(name: str, opening: bytes) -> bool:
    """Whether a file can hold bare samples. MP3 and its like have no sure signature, so their names tell."""
    return suffix_of(name) not in _CODED_SUFFIXES and not has_audio_signature(opening)


def is_stream(opening: bytes) -> bool:
    return opening.startswith(MAGIC)


def explain_refusal(opening: bytes, reason: str) -> str:
    """Why a file with these first bytes cannot be read. `reason` is libsndfile's."""
    if not opening:
        return "the file is empty"
    if is_stream(opening):
        return "this is already an rnnadpcm stream"
    for pattern, name in (_UNREADABLE | _LESS_CERTAIN).items():
        if re.match(pattern, opening):
            return f"{name} is not a supported format; {_CONVERT}"
    if has_audio_signature(opening):
        return f"the audio is damaged or in an unsupported encoding ({reason}); if ffmpeg reads it, {_CONVERT}"
    if "".join(opening.decode("utf-8-sig", "replace")[:-1].replace("\ufffd", "\0").split()).isprintable():
        return "this is text, not audio"
    return "no audio header was recognised; for headerless audio give --raw, --rate and --channels"


def explain_wav_refusal(code: int, reason: str) -> str:
    codec = _WAV_CODECS.get(code) or f"format tag {code:#x} ({reason})"
    return f"WAV encoded as {codec} is not supported; {_CONVERT}"
