"""Other systems: watchdog's Observer. They do not say when a writer has closed."""

import contextlib
import os
from queue import Empty, SimpleQueue

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from spvbuild.errors import SpvbuildError
from spvbuild.watch.events import Event, Kind

_LONGEST_WAIT_SECONDS = 1.0  # on Windows, Ctrl-C does not end a wait
_WANTED: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileDeletedEvent, events.FileMovedEvent, events.FileModifiedEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent),
    *(events.FileAttribEvent, events.EventsLostEvent),
]


class SystemObserver(events.FileSystemEventHandler):
    def __init__(self) -> None:
        self._queue: SimpleQueue[events.FileSystemEvent] = SimpleQueue()
        self._watches: dict[str, ObservedWatch] = {}
        self._observer = Observer()
        self._observer.start()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._queue.put(event)

    def watch(self, folder: str, name: str | None) -> None:
        if folder not in self._watches and os.path.isdir(folder):
            try:
                self._watches[folder] = self._observer.schedule(self, folder, event_filter=_WANTED)
            except (FileNotFoundError, PermissionError):
                pass
            except OSError as error:
                raise SpvbuildError(f"cannot watch {folder}: {error.strerror}; use --poll") from None

    def take(self, timeout: float | None) -> list[Event]:
        taken = []
        with contextlib.suppress(Empty):
            taken.append(self._queue.get(timeout=_LONGEST_WAIT_SECONDS if timeout is None else timeout))
            while True:
                taken.append(self._queue.get_nowait())
        if any(isinstance(event, events.EventsLostEvent) for event in taken):
            self._forget_below("")
            return [Event(Kind.LOST, "")]
        paths = {os.fsdecode(path) for event in taken for path in (event.src_path, event.dest_path) if path}
        for path in paths & self._watches.keys():
            self._forget_below(path + os.sep)
        return [Event(Kind.UNSURE, path) for path in paths]

    def _forget_below(self, prefix: str) -> None:
        for folder in [folder for folder in self._watches if (folder + os.sep).startswith(prefix)]:
            self._observer.unschedule(self._watches.pop(folder))

    def catch_up(self) -> list[Event]:
        return self.take(0)

    def still_writing(self) -> set[str]:
        return set()

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
