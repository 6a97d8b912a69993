"""What becomes of one file of a tree, be that a folder or a tar."""

import os
from dataclasses import replace
from typing import Literal, NamedTuple

from rnnadpcm.audio import signatures
from rnnadpcm.corpus.naming import decoded_name, encoded_name, source_name, telling_suffix
from rnnadpcm.errors import StreamError
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.decoding import ORIGINAL, DecodeOptions, decode_file, verify_file
from rnnadpcm.files.encoding import encode_file
from rnnadpcm.files.jobs import Report, Running, copy_file, kept_suffix
from rnnadpcm.format.container.header import Original, read_header
from rnnadpcm.system.inputs import File, open_input
from rnnadpcm.system.partials import is_partial

FileAction = Literal["encode", "encode_raw", "decode", "restore", "test", "copy"]
Options = EncodeOptions | DecodeOptions | None
"""They also say what the command is: None is for testing."""


class Choice(NamedTuple):
    action: FileAction
    name: str
    """The output's."""


def choose(file: File, name: str, options: Options, *, named: bool = False, peek: bool = True) -> Choice:
    """A file is ours if it was named, or if its extension or its first bytes say so.

    Without `peek`, as for a named pipe, the file is not touched.
    """
    if isinstance(options, EncodeOptions):
        return _for_encoding(file if peek else None, name, options, named)
    if not (named or _is_taken_for_stream(file, name)):
        return Choice("copy", name)
    return _for_decoding(file if peek else None, name, options) if options else Choice("test", name)


def options_for(action: FileAction, options: Options) -> Options:
    if action == "copy":
        return None
    if action == "restore":
        return DecodeOptions(ORIGINAL)
    return replace(options, raw=None) if isinstance(options, EncodeOptions) and action != "encode_raw" else options


def perform(source: File, target: File | None, options: Options, running: Running) -> Report:
    """Without a target the source is tested, and without options it is copied."""
    if target is None:
        return verify_file(source, running)
    if isinstance(options, EncodeOptions):
        return encode_file(source, target, options, running)
    return decode_file(source, target, options, running) if options else copy_file(source, target, running)


def _for_encoding(file: File | None, name: str, options: EncodeOptions, named: bool) -> Choice:
    suffix, coded = telling_suffix(name), Choice("encode", encoded_name(name))
    is_audio = suffix in signatures.AUDIO_SUFFIXES
    if is_audio and not options.raw:
        return coded
    opening = _opening(file)
    if signatures.is_stream(opening):
        return coded if options.keeps_bytes else Choice("encode", encoded_name(source_name(name)))
    if options.raw and (named or (is_audio and signatures.may_be_raw(name, opening))):
        return coded._replace(action="encode_raw")
    # Decoding would not give a plain copy of these back.
    misleading = suffix == signatures.STREAM_SUFFIX or is_partial(os.path.split(name)[1])
    ours = named or is_audio or signatures.has_audio_signature(opening) or (misleading and options.keeps_bytes)
    return coded if ours else Choice("copy", name)


def _for_decoding(file: File | None, name: str, options: DecodeOptions) -> Choice:
    """A source that can be restored takes the stream's name, less .rna, whatever kind of file it is."""
    stem, asked = source_name(name), options.container == ORIGINAL
    converted = Choice("decode", decoded_name(name, None if asked else options.container))
    if not asked and (options != DecodeOptions() or converted.name == stem):
        return converted
    original = _original(file)
    if original and stem != name and original.suffix == kept_suffix(stem):
        return Choice("restore", stem)
    return Choice("restore", stem + original.suffix) if original and asked else converted


def _is_taken_for_stream(file: File, name: str) -> bool:
    return telling_suffix(name) == signatures.STREAM_SUFFIX or signatures.is_stream(_opening(file))


def _opening(file: File | None) -> bytes:
    if file is None:
        return b""
    with open_input(file) as source:
        return source.peek(signatures.SIGNATURE_BYTES)


def _original(file: File | None) -> Original | None:
    """What is wrong with a stream is left for its decoding to report."""
    if file is None:
        return None
    with open_input(file) as source:
        try:
            return read_header(source).header.original
        except StreamError:
            return None
        finally:
            source.seek(0)
