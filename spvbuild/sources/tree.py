"""Takes snapshots of sources, reading and scanning each file once."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from spvbuild.files import Files, UnreadableFile, digest
from spvbuild.sources.macros import MacroUses
from spvbuild.sources.names import as_utf8, relative_name
from spvbuild.sources.references import Reference, candidates, find_references
from spvbuild.sources.snapshot import Snapshot, SourceFile
from spvbuild.sources.text import normalize, placeholder, unusable_text

MAX_FILES_PER_SHADER = 5000


class _Text(NamedTuple):
    path: str
    name: str
    digest: str
    content: bytes
    references: list[Reference]
    problem: str = ""


class Source(NamedTuple):
    """A snapshot, with what only the parent needs."""

    snapshot: Snapshot
    blobs: dict[str, bytes]  # by digest
    paths: tuple[str, ...]  # every path tried, whether or not it exists
    macros: MacroUses


class SourceTree:
    def __init__(self, root: str, files: Files) -> None:
        self.root = root
        self.files = files
        self._texts: dict[str, _Text | None] = {}
        self._sources: dict[tuple[str, tuple[str, ...]], Source] = {}
        self._dependants: dict[str, set[tuple[str, tuple[str, ...]]]] = {}

    def locate(self, path: str) -> str | None:
        """Where the content for `path` really is. SCons overrides this for its variant folders."""
        return path

    def places(self, path: str) -> list[str]:
        """Every file that `locate` may choose."""
        return [path]

    def forget(self, paths: Iterable[str]) -> None:
        """These are read again when next needed."""
        for path in paths:
            self._texts.pop(path, None)
            for key in self._dependants.pop(path, ()):
                self._sources.pop(key, None)

    def binary(self, path: str) -> bytes:
        """A prebuilt module. Raises UnreadableFile."""
        actual = self.locate(path)
        content = self.files.read(actual) if actual else None
        if content is None:
            raise UnreadableFile("no such file")
        if problem := placeholder(content):
            raise UnreadableFile(problem)
        return content

    def source(self, path: str, include: tuple[str, ...]) -> Source:
        """Raises UnreadableFile for the main file; trouble with an include is the compiler's to report."""
        source = self._sources.get((path, include))
        if source is None:
            source = self._sources[path, include] = self._take(path, include)
            for tried in source.paths:
                self._dependants.setdefault(tried, set()).add((path, include))
        return source

    def _take(self, path: str, include: tuple[str, ...]) -> Source:
        main = self._text(path)
        if main is None:
            raise UnreadableFile("no such file")
        if problem := main.problem or placeholder(main.content):
            raise UnreadableFile(problem)
        tried = {path: None}
        files: dict[str, SourceFile] = {}
        blobs = {}
        pending = [main]
        while pending:
            text = pending.pop()
            if text.name in files:
                continue
            if len(files) >= MAX_FILES_PER_SHADER:
                raise UnreadableFile(f"it includes more than the limit of {MAX_FILES_PER_SHADER} files")
            links: dict[Reference, str | None] = {}
            for wanted in text.references:
                found = None
                for folder, relative in candidates(wanted, os.path.dirname(text.path), include):
                    candidate = _join(folder, relative)
                    tried[candidate] = None
                    if found := self._text(candidate):
                        pending.append(found)
                        break
                links[wanted] = found.name if found else None
            files[text.name] = SourceFile(text.digest, links, text.problem)
            blobs[text.digest] = text.content
        snapshot = Snapshot(main.name, files, digest(ascii(files).encode()))
        return Source(snapshot, blobs, tuple(tried), MacroUses(list(blobs.values())))

    def _text(self, path: str) -> _Text | None:
        if path not in self._texts:
            self._texts[path] = self._read(path)
        return self._texts[path]

    def _read(self, path: str) -> _Text | None:
        actual = self.locate(path)
        if actual is None:
            return None
        problem: str | None
        try:
            content = self.files.read(actual)
        except UnreadableFile as error:
            content, problem = b"", error.cause
        else:
            if content is None:
                return None
            problem = unusable_text(content)
        name = relative_name(os.path.realpath(actual) if ".." in actual.split(os.sep) else actual, self.root)
        name = as_utf8(name)
        if problem:
            return _Text(path, name, "", b"", [], problem)
        content = normalize(content)
        return _Text(path, name, digest(content), content, find_references(content))


def _join(folder: str, relative: str) -> str:
    path = os.path.join(folder, relative)
    tidy = os.path.normpath(path)
    # `..` after a symbolic link leaves the link's target, not the folder that holds the link.
    parts = path.split(os.sep)
    left = (os.path.normpath(os.sep.join(parts[:at])) for at, part in enumerate(parts) if part == "..")
    if any(map(os.path.islink, left)) and os.path.realpath(path) != os.path.realpath(tidy):
        return path
    return tidy
