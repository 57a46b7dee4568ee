"""A record of reads that has each path watched before it is read."""

import os
from collections.abc import Callable

from spvbuild.files import Files, Fingerprint, UnreadableFile, digest
from spvbuild.watch.feed import Feed

State = tuple[str, str | None]  # the real path; and the content's hash, or why it cannot be read
_EMPTY = digest(b"")


def _content(path: str) -> str | None:
    files = Files()
    try:
        files.read(path)
    except UnreadableFile as error:
        return error.cause
    return files.contents[path][1]


def _entries(folder: str) -> dict[str, bool]:
    try:
        return Files().entries(folder)
    except UnreadableFile:
        return {}


class WatchedFiles(Files):
    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self._feed = feed
        self._states: dict[str, State] = {}  # as first read
        self._read_twice: set[str] = set()  # with different results, so that one reader is out of date
        self._names: dict[str, dict[str, bool]] = {}
        self._unlistable: set[str] = set()

    def read(self, path: str) -> bytes | None:
        real = self._feed.follow(path)
        try:
            content = super().read(path)
        except UnreadableFile as error:
            self._remember(path, (real, error.cause))
            raise
        self._remember(path, (real, self.contents[path][1]))
        if content:
            self._feed.saw_content(path)
        elif content is not None:
            self._feed.saw_empty(path)
        return content

    def exists(self, path: str) -> bool:
        real = self._feed.follow(path)
        if not (found := super().exists(path)):
            self._remember(path, (real, None))
        return found

    def identify(self, path: str) -> Fingerprint | None:
        self._feed.follow(os.path.abspath(path))
        return self.identities[path] if path in self.identities else super().identify(path)

    def entries(self, folder: str) -> dict[str, bool]:
        """Listed once: a file that one pattern missed and the next saw would otherwise seem to be known."""
        if folder not in self._names or folder in self._unlistable:
            self._feed.routes.follow_listing(folder)
            try:
                self._names[folder] = super().entries(folder)
            except UnreadableFile:
                self._names[folder] = {}
                self._unlistable.add(folder)
                raise
        return self._names[folder]

    def _remember(self, path: str, state: State) -> None:
        if self._states.setdefault(path, state) != state:
            self._read_twice.add(path)
            self._feed.suspect(path)

    def adopt(self, contents: dict[str, str | None], names: dict[str, dict[str, bool]]) -> None:
        """Takes on what another process read, which may have changed since."""
        for path, content in contents.items():
            self._remember(path, (self._feed.follow(path), content))
            if self.content_changed(path):
                self._feed.suspect(path)
        for folder, entries in names.items():
            if self.entries(folder) != entries:
                self._names[folder] = entries
                self._feed.suspect(folder)

    def has_read(self, path: str) -> bool:
        return path in self._states or path in self.identities

    def content_changed(self, path: str) -> bool:
        if path in self.identities and Files().identify(path) != self.identities[path]:
            return True
        if path not in self._states:
            return False
        real, content = self._states[path]
        if path in self._read_twice or real != self._feed.routes.real(path):
            return True
        trusted, _ = self.contents.get(path, (None, None))  # a fingerprint that saves the read
        has_changed = self.file_changed(path) if trusted else _content(path) != content
        if content == _EMPTY and not has_changed:
            self._feed.saw_empty(path)
        return has_changed

    def forget(self, path: str) -> None:
        for record in (self._states, self.contents, self.identities):
            record.pop(path, None)
        self._read_twice.discard(path)

    def entry_changed(self, path: str, is_wanted: Callable[[str], bool]) -> bool:
        """Whether a listed folder has gained or lost a folder or a wanted file, at `path` or just within it."""
        if path in self._names:
            differences = self._names[path].items() ^ _entries(path).items()
            if any(is_folder or is_wanted(os.path.join(path, name)) for name, is_folder in differences):
                return True
        folder, name = os.path.split(path)
        if folder not in self._names:
            return False
        before = self._names[folder].get(name)
        now = os.path.isdir(path) if os.path.lexists(path) else None
        return before != now and bool(before or now or is_wanted(path))
