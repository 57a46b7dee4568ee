"""A cached result, and its form on disk: plain data, with a checksum that also covers its key."""

import hashlib
import json
import struct
from typing import Any, NamedTuple

from spvbuild.diagnostics import Diagnostic

_MAGIC = b"SPVC\x01"  # the last byte is the version; an entry of another version is a miss
_HEADER = struct.Struct(f"<{len(_MAGIC)}s32sI")
MAX_SHARED_BYTES = 64 << 20  # of an entry from another machine, unpacked

# Marks in `meta`: it is from an archive and not yet checked; its module is from elsewhere and not yet validated.
IMPORTED, UNVALIDATED = "imported", "unvalidated"


class Entry(NamedTuple):
    meta: dict[str, Any]  # JSON. Shared between jobs, so never changed.
    data: bytes = b""

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [Diagnostic(*fields) for fields in self.meta.get("diagnostics", ())]

    @property
    def failed(self) -> bool:
        return any(fields[0] == "error" for fields in self.meta.get("diagnostics", ()))


def failure(*diagnostics: Diagnostic) -> Entry:
    return Entry({"diagnostics": diagnostics})


def transient_failure(message: str) -> Entry:
    """For a cause that may pass, so it is not remembered."""
    return Entry({"diagnostics": [Diagnostic("error", message)], "transient": True})


def _checksum(key: str, meta_size: int, body: bytes) -> bytes:
    checksum = hashlib.sha256(f"{key} {meta_size} ".encode())
    checksum.update(body)
    return checksum.digest()


def encode(key: str, entry: Entry) -> bytes:
    meta = json.dumps(entry.meta).encode()
    body = meta + entry.data
    return _HEADER.pack(_MAGIC, _checksum(key, len(meta), body), len(meta)) + body


def decode(key: str, stored: bytes) -> Entry | None:
    """None for anything but an intact entry of this key."""
    if len(stored) < _HEADER.size:
        return None
    magic, checksum, meta_size = _HEADER.unpack_from(stored)
    body = stored[_HEADER.size :]
    if magic != _MAGIC or checksum != _checksum(key, meta_size, body):
        return None
    try:
        meta = json.loads(body[:meta_size].decode())
    except (ValueError, RecursionError):
        return None
    return Entry(meta, body[meta_size:]) if isinstance(meta, dict) else None
