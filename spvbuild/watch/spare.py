"""Keeps a save's cost from growing with the manifest.

Between rounds the manifest is copied to a file with no name. A round then overwrites the lines that changed,
and renames the copy into place: the same bytes as a full write, and as atomic.
"""

import contextlib
import os
import threading

from spvbuild.files import TEMPORARY_PREFIX, Files, Fingerprint, fingerprint

_WORTHWHILE_BYTES = 64 << 10


class SpareManifest:
    def __init__(self, path: str) -> None:
        self._path = path
        self._thread: threading.Thread | None = None
        self._copy: int | None = None
        self._original: int | None = None  # held open, so that the rename does not wait for it to be freed
        self._identity: Fingerprint | None = None  # of the manifest that the offsets describe
        self._offsets: dict[int, int] = {}  # by the hash of a line

    def prepare(self) -> None:
        if hasattr(os, "O_TMPFILE") and not self._is_ready():
            self._thread = threading.Thread(target=self._make_copy, daemon=True)
            self._thread.start()

    def _is_ready(self) -> bool:
        if self._thread:
            self._thread.join()
        return self._copy is not None and Files().identify(self._path) == self._identity

    def _make_copy(self) -> None:
        self._release()
        try:
            self._original = os.open(self._path, os.O_RDONLY)
            status = os.fstat(self._original)
            if status.st_size < _WORTHWHILE_BYTES:
                return
            self._copy = os.open(os.path.dirname(self._path), os.O_TMPFILE | os.O_RDWR, 0o666)
            # With its blocks allocated, ext4 does not flush the file during the rename.
            os.posix_fallocate(self._copy, 0, status.st_size)
            if os.sendfile(self._copy, self._original, 0, status.st_size) != status.st_size:
                self._release()
            elif fingerprint(status) != self._identity:
                self._index(os.pread(self._copy, status.st_size, 0))
                self._identity = fingerprint(status)
        except OSError:  # not every file system has unnamed files; the manifest is then written whole
            self._release()

    def _index(self, content: bytes) -> None:
        self._offsets, offset = {}, 0
        for line in content.split(b"\n"):
            self._offsets[hash(line.removesuffix(b","))] = offset
            offset += len(line) + 1

    def amend(self, edits: list[tuple[bytes, bytes]]) -> bool:
        """Replaces the manifest with one where each old line is the new one. False where it cannot."""
        if any(len(old) != len(new) for old, new in edits) or not self._is_ready():
            return False
        copy, self._copy, self._identity = self._copy, None, None
        assert copy is not None
        temporary = os.path.join(os.path.dirname(self._path), f"{TEMPORARY_PREFIX}{os.urandom(6).hex()}")
        try:
            for old, new in edits:
                offset = self._offsets[hash(new)] = self._offsets.pop(hash(old))
                if os.pread(copy, len(old), offset) != old or os.pwrite(copy, new, offset) != len(new):
                    return False
            # The unused folder makes Python call linkat, which alone can follow the link.
            os.link(f"/proc/self/fd/{copy}", temporary, src_dir_fd=copy)
            os.replace(temporary, self._path)
        except (OSError, KeyError):
            with contextlib.suppress(OSError):
                os.unlink(temporary)
            return False
        finally:
            os.close(copy)
        self._identity = Files().identify(self._path)
        return True

    def _release(self) -> None:
        for descriptor in (self._copy, self._original):
            if descriptor is not None:
                os.close(descriptor)
        self._copy = self._original = None

    def close(self) -> None:
        if self._thread:
            self._thread.join()
        self._release()
