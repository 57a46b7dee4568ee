"""One target's output folder: atomic writes where the bytes changed, and the manifest last."""

import contextlib
import os
from collections.abc import Callable, Container
from typing import Any

from spvbuild.errors import ShaderError, UsageError
from spvbuild.files import TEMPORARY_PREFIX, Files, UnreadableFile, digest, write_atomically
from spvbuild.outputs import manifest
from spvbuild.outputs.manifest import MANIFEST, Record
from spvbuild.sources.names import display_path, relative_name


def write_if_changed(path: str, data: bytes, seen: Files, staging: str | None = None) -> bool:
    """An unchanged file keeps its timestamp, so nothing downstream rebuilds."""
    with contextlib.suppress(UnreadableFile):
        if seen.read(path) == data:
            return False
    write_atomically(path, data, staging)
    seen.contents[path] = (None, digest(data))
    return True


class TargetFolder:
    """Used while its parent folder is locked. `seen` records the outputs, for the no-op check."""

    def __init__(self, path: str, config_path: str, seen: Files, inputs: Container[str]) -> None:
        self.path = path
        self.records: dict[str, Record] = {}
        self._config = relative_name(config_path, path)
        self._seen, self._inputs = seen, inputs
        self._manifest = os.path.join(path, MANIFEST)
        self._identity: object = ()
        self._is_dirty = self._is_swept = False
        # A quicker way to commit when lines were only replaced. It gets each old and new line, and may decline.
        self.amend_manifest: Callable[[list[tuple[bytes, bytes]]], bool] = lambda _: False
        self._edits: list[tuple[bytes, bytes]] = []

    def refresh(self) -> None:
        """Reads the manifest, unless it is still the one that this object knows."""
        identity = self._seen.identify(self._manifest)
        if identity == self._identity:
            return
        self.records = {}
        if identity:
            with open(self._manifest, "rb") as file:
                self.records = manifest.decode(file.read(), display_path(self._manifest))
        self._identity, self._is_dirty, self._edits = identity, True, []
        # Another config may share the folder; its entries stay for as long as it exists.
        configs = {record.config for record in self.records.values()} - {self._config}
        gone = {config for config in configs if not os.path.exists(os.path.normpath(self.file(config)))}
        self.records = {path: record for path, record in self.records.items() if record.config not in gone}

    def sweep(self) -> None:
        """Removes what a killed build left half written, once."""
        if self._is_swept:
            return
        self._is_swept = True
        with contextlib.suppress(OSError):
            for name in os.listdir(self.path):
                if name.startswith(TEMPORARY_PREFIX):
                    os.unlink(self.file(name))

    def file(self, path: str) -> str:
        return f"{self.path}{os.sep}{path.replace('/', os.sep)}"

    def own(self) -> dict[str, Record]:
        return {path: record for path, record in self.records.items() if record.config == self._config}

    def refuse_if_taken(self, path: str) -> None:
        record = self.records.get(path)
        if record and record.config != self._config:
            other = display_path(self.file(record.config))
            raise UsageError(f"{display_path(self.file(path))} is also an output of {other}")
        if self.file(path) in self._inputs:
            raise UsageError(f"the output {display_path(self.file(path))} is also an input")

    def refuse_if_foreign(self, path: str, opening: bytes) -> None:
        """For names that people also give their own files. The opening tells ours, should the manifest be lost."""
        if path not in self.records and not (self._seen.read(self.file(path)) or opening).startswith(opening):
            raise UsageError(
                f"{display_path(self.file(path))} was not written by spvbuild; move it, or choose another output folder"
            )

    def publish(self, section: str, path: str, data: bytes, fields: dict[str, Any]) -> bool:
        """Whether the file had to be written."""
        self.refuse_if_taken(path)
        written = write_if_changed(self.file(path), data, self._seen, staging=self.path)
        sha256 = self._seen.contents[self.file(path)][1]
        record = manifest.make_record(
            section, {"path": path, **fields, "sha256": sha256, "config": self._config}
        )
        before, self.records[path] = self.records.get(path), record
        if not before or before.section != section:
            self._is_dirty = True
        elif before != record:
            self._edits.append((before.line, record.line))
        return written

    def load(self, path: str) -> bytes:
        """A listed file. Raises ShaderError where it is not what the manifest says."""
        with contextlib.suppress(UnreadableFile):
            data = self._seen.read(self.file(path))
            if data is not None and self._seen.contents[self.file(path)][1] == self.records[path].sha256:
                return data
        raise ShaderError(f"{display_path(self.file(path))} is missing or was changed; build it again")

    def is_intact(self, path: str) -> bool:
        try:
            self.load(path)
        except (ShaderError, KeyError):
            return False
        return True

    def unlist(self, path: str) -> None:
        if path in self.records and self.records[path].config == self._config:
            del self.records[path]
            self._is_dirty = True

    def may_delete(self, path: str) -> bool:
        """Not where a listed output has since become someone's own file."""
        file = self.file(path)
        root = os.path.join(os.path.realpath(self.path), "")
        return self.is_intact(path) and file not in self._inputs and os.path.realpath(file).startswith(root)

    def remove(self, path: str) -> None:
        file = self.file(path)
        if self.may_delete(path):
            os.unlink(file)
            folder = os.path.dirname(os.path.normpath(file))
            with contextlib.suppress(OSError):  # stops at the first folder that holds something
                while folder != self.path:
                    os.rmdir(folder)
                    folder = os.path.dirname(folder)
        self._seen.contents.pop(file, None)
        self.unlist(path)

    def commit(self) -> None:
        if not self._is_dirty and not self._edits:
            return
        if self._is_dirty or not self.amend_manifest(self._edits):
            content = manifest.encode(self.records)
            if not self._holds(content):
                write_atomically(self._manifest, content)
        self._identity, self._is_dirty, self._edits = self._seen.identify(self._manifest), False, []

    def _holds(self, content: bytes) -> bool:
        with contextlib.suppress(OSError), open(self._manifest, "rb") as file:
            # In pieces: a large manifest that differs is not read to its end.
            pieces = range(0, len(content) + 1, 1 << 16)
            return all(file.read(1 << 16) == content[start : start + (1 << 16)] for start in pieces)
        return False

    def retire(self) -> None:
        """For a target that left the config, once its outputs are removed."""
        if self.records:
            self.commit()
        else:
            os.unlink(self._manifest)
            with contextlib.suppress(OSError):
                os.rmdir(self.path)
        self._seen.identify(self._manifest)
