"""Mends the file names and source text in a module that came from HLSL or Slang."""

import posixpath
from collections.abc import Callable

from spvbuild._bundled.grammar import Op
from spvbuild.compilers.request import Blobs
from spvbuild.sources.snapshot import Snapshot
from spvbuild.spirv.binary import decode_string, encode_string
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module

_CHARACTERS_PER_INSTRUCTION = 65_000  # of up to four bytes each, in at most 65,535 words


def rename_files(binary: bytes, rename: Callable[[str], str]) -> bytes:
    module = Module(binary)
    for inst in module.debug:
        if inst.op == Op.String:
            inst.args[:] = encode_string(rename(decode_string(inst.args)))
    return module.encode()


def embed_sources(binary: bytes, snapshot: Snapshot, blobs: Blobs) -> bytes:
    """Gives each file that the module names its text as the user wrote it, as a GLSL module has."""
    module = Module(binary)
    strings = [inst for inst in module.debug if inst.op == Op.String]
    language = next((inst.args[:2] for inst in module.debug if inst.op == Op.Source), [0, 0])
    sources = []
    named = {posixpath.normpath(decode_string(inst.args)): inst.id for inst in strings}
    for name, file in snapshot.files.items():  # the main file is first
        text = blobs[file.digest].decode() if name in named else ""
        for start in range(0, len(text), _CHARACTERS_PER_INSTRUCTION):
            words = encode_string(text[start : start + _CHARACTERS_PER_INSTRUCTION])
            if start:
                sources.append(Inst(Op.SourceContinued, 0, 0, [*words]))
            else:
                sources.append(Inst(Op.Source, 0, 0, [*language, named[name], *words]))
    rest = [inst for inst in module.debug if inst.op not in (Op.String, Op.Source, Op.SourceContinued)]
    module.debug = strings + sources + rest
    return module.encode()
