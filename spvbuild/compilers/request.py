"""What a compiler is asked to do."""

from collections.abc import Mapping
from typing import NamedTuple

from spvbuild.errors import ShaderError
from spvbuild.sources.snapshot import Snapshot

Blobs = Mapping[str, bytes]  # file contents by digest


class Options(NamedTuple):
    """Every setting that reaches the compile stage. All of it goes into the cache key."""

    language: str
    stage: str
    entry: str
    env: str | None
    debug: bool
    defines: tuple[tuple[str, str], ...]


def text_of(name: str, snapshot: Snapshot, blobs: Blobs) -> bytes:
    file = snapshot.files[name]
    if file.problem:
        raise ShaderError(f"{name}: {file.problem}")
    return blobs[file.digest]
