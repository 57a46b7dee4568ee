"""The files that a target's `outputs` key asks for. Paths are relative to the target's output folder."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from spvbuild.outputs.catalog import PACK_READER, c_reader, catalog
from spvbuild.outputs.shader import BuiltShader

HEADER = "shaders.h"
PACK = "shaders.pack"
_WHOLE_TARGET = {"header": [HEADER], "pack": [PACK_READER, PACK]}
_pack_memos: dict[str, dict[str, tuple[bytes, int]]] = {}  # by target, for a watcher's later rounds


def reflection_path(shader_path: str) -> str:
    return shader_path + ".json"


def derived_paths(target: str, kinds: Collection[str], shader_paths: Sequence[str]) -> list[str]:
    """The paths that `derived_files` yields, in its order."""
    paths = list(map(reflection_path, shader_paths)) if "reflection" in kinds else []
    return paths + [path for kind, files in _WHOLE_TARGET.items() if kind in kinds for path in files]


def derived_files(
    target: str, kinds: Collection[str], shaders: Sequence[BuiltShader]
) -> Iterator[tuple[str, bytes]]:
    if "reflection" in kinds:
        for shader in shaders:
            yield reflection_path(shader.path), _indented(json.dumps(shader.reflection()))
    if not any(kind in kinds for kind in _WHOLE_TARGET):
        return
    table = catalog(shaders)
    if "header" in kinds:
        from spvbuild.outputs.header import header

        yield HEADER, header(target, table)
    if "pack" in kinds:
        from spvbuild.outputs.pack import pack

        yield PACK_READER, c_reader()
        yield PACK, pack(table, _pack_memos.setdefault(target, {}))


@lru_cache(maxsize=256)
def _indented(compact: str) -> bytes:
    """Indenting is several times slower than the compact form, and most variants share an interface."""
    return (json.dumps(json.loads(compact), indent=2) + "\n").encode()
