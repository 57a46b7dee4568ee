"""Ctrl-C and SIGTERM end the watcher where it waits, never between a file and the manifest that lists it."""

import contextlib
import signal
from collections.abc import Iterator


class Interrupts:
    def __init__(self) -> None:
        self._is_allowed = self._has_arrived = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._arrive)

    def _arrive(self, *_: object) -> None:
        self._has_arrived = True
        if self._is_allowed:
            self.check()

    def check(self) -> None:
        if self._has_arrived:
            self._is_allowed = False  # a second signal would cut the cleaning up short
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        self._is_allowed = True
        try:
            self.check()
            yield
        finally:
            self._is_allowed = False
