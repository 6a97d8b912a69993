"""What an output is called: a.flac becomes a.flac.rna, and comes back as a.flac."""

from rnnadpcm.audio.signatures import CONTAINERS, STREAM_SUFFIX, suffix_of


def encoded_name(name: str) -> str:
    return name + STREAM_SUFFIX


def decoded_name(name: str, container: str | None) -> str:
    """An extension is added, never changed, so that a.wav and a.flac stay apart."""
    if suffix_of(name) == STREAM_SUFFIX:
        name = name[: -len(STREAM_SUFFIX)]
    own_container = CONTAINERS.get(suffix_of(name))
    return name if own_container and container in (None, own_container) else f"{name}.{container or 'wav'}"
