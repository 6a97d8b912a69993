"""How a block's channels stand to each other: which are constants, copies or linked, and what is left to code."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.links import Linked, find_link
from rnnadpcm.encoder.waveform.channel import ChannelEncoder
from rnnadpcm.encoder.waveform.channel_writer import CodedChannel
from rnnadpcm.encoder.waveform.scaling import to_working
from rnnadpcm.encoder.waveform.value_set import find_value_set
from rnnadpcm.format.block import SIZE_BYTES, is_subnormal, join_channels
from rnnadpcm.format.glitches import Glitches, pack_glitches, restore_glitches
from rnnadpcm.format.grids import Kind
from rnnadpcm.runtime.arrays import Floats
from rnnadpcm.settings import Depth, Mode, Samples

LINKING_MODES = ("quality", "bitrate", "lossless")
"""The others make a promise for each channel, which the error of a link's source would break."""


class CodedBlock(NamedTuple):
    payload: bytes
    decoded: Samples


def _constant(samples: Floats) -> CodedChannel | None:
    if samples.min() < samples.max() or is_subnormal(samples[0]):
        return None
    return CodedChannel(bytes([Kind.CONSTANT]) + (samples[:1] + 0).astype("<f4").tobytes().lstrip(b"\0"), samples + 0)


def _saved_by_values(samples: Floats) -> float:
    values, _, unit = to_working(samples, centred=False)
    return find_value_set(values, unit).saved_bits


class BlockPlan:
    def __init__(
        self,
        block: Samples,
        glitches: Sequence[Glitches],
        depth: Depth,
        mode: Mode,
        encoder_for: Callable[[int, Floats], ChannelEncoder],
    ) -> None:
        self.encoders: dict[int, ChannelEncoder] = {}
        """Of the channels that need the predictor."""
        self._glitches, self._depth = glitches, depth
        self._constants: dict[int, CodedChannel] = {}
        self._copies: dict[int, int] = {}
        self._links: dict[int, Linked] = {}
        columns = np.ascontiguousarray(block.T)
        # Bytes that differ are told apart at once, while hashing them would take a look at all.
        distinct: dict[int, bytes] = {}
        for channel, samples in enumerate(columns):
            data = samples.tobytes()
            if constant := _constant(samples):
                self._constants[channel] = constant
            elif sources := [source for source, other in distinct.items() if other == data]:
                self._copies[channel] = sources[0]
            else:
                earlier = {source: columns[source] for source in distinct} if mode in LINKING_MODES else {}
                distinct[channel] = data
                linked = find_link(samples, earlier, depth, mode == "lossless")
                # A remainder would lose what G.711's few values save.
                if linked and (mode != "lossless" or linked.saved_bits > _saved_by_values(samples)):
                    self._links[channel], samples = linked, linked.remainder
                if linked and (constant := _constant(samples)):
                    self._constants[channel] = constant
                else:
                    self.encoders[channel] = encoder_for(channel, samples)

    @property
    def overhead_bytes(self) -> int:
        """All of the payload but what the `encoders` write."""
        own = sum(len(constant.data) for constant in self._constants.values()) + 2 * len(self._copies)
        own += sum(len(linked.data) for linked in self._links.values())
        return own + sum(len(pack_glitches(each)) + SIZE_BYTES for each in self._glitches) - SIZE_BYTES

    def assemble(self, coded: Mapping[int, CodedChannel]) -> CodedBlock:
        parts: list[bytes] = []
        columns: list[Floats] = []
        for channel, glitches in enumerate(self._glitches):
            if (source := self._copies.get(channel)) is not None:
                data, samples = bytes([Kind.COPY, source]), columns[source]
            else:
                data, samples = self._constants.get(channel) or coded[channel]
            if linked := self._links.get(channel):
                data, samples = (
                    linked.data + data,
                    linked.link.restore(samples, columns[linked.link.source], self._depth),
                )
            parts.append(pack_glitches(glitches) + data)
            columns.append(samples)
        decoded = np.stack(columns, axis=1)
        for column, glitches in zip(decoded.T, self._glitches, strict=True):
            restore_glitches(column, glitches)
        return CodedBlock(join_channels(parts), decoded)
