"""The options of an encoding, and the coding of open audio with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO

from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.reading import RawFormat
from rnnadpcm.audio.source import Audio
from rnnadpcm.encoder.source.recipe import RecipeWriter
from rnnadpcm.files.jobs import Report, Running
from rnnadpcm.format.model import ModelChoice
from rnnadpcm.settings import Settings


@dataclass(frozen=True)
class EncodeOptions:
    settings: Settings = field(default_factory=Settings)
    model: ModelChoice = "rnn"
    verify: bool = False
    raw: RawFormat | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    """Added to the source's, and in place of those with the same key."""
    block_frames: int | None = None
    strip: bool = False
    """Leave out the source's metadata, and so its bytes."""

    @property
    def keeps_bytes(self) -> bool:
        """Whether the source file itself is to be restored, and not only its audio."""
        return self.settings.mode == "lossless" and not (self.settings.latency or self.strip)


def encode_audio(
    name: str,
    audio: Audio,
    file: IO[bytes],
    options: EncodeOptions,
    running: Running,
    recipe: RecipeWriter | None = None,
) -> Report:
    # Decoding needs the options above, and would wait a twentieth of its start for this.
    from rnnadpcm.encoder.stream import encoder_class

    if options.strip:
        audio.share(Metadata())
    encoder = encoder_class(options.settings)(
        audio,
        options.settings,
        options.model,
        verify=options.verify,
        tags=options.tags,
        block_frames=options.block_frames,
        recipe=recipe,
    )
    totals = encoder.write(file, running.threads, running.progress)
    return Report(
        name,
        None,
        "encoded",
        seconds=totals.frames / audio.rate,
        stream_bytes=totals.size,
        lossless=options.settings.mode == "lossless",
        signal_energy=totals.signal.energy,
        noise_energy=totals.noise_energy,
        warnings=tuple(audio.warnings),
    )
