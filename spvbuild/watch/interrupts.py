"""Ctrl-C and SIGTERM end the watcher at once, except between a file and the manifest that lists it."""

import signal


class Interrupts:
    def __init__(self) -> None:
        self._is_deferred = self._has_arrived = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._arrive)

    def _arrive(self, *_: object) -> None:
        is_first, self._has_arrived = not self._has_arrived, True
        if is_first and not self._is_deferred:  # a second one would cut the cleaning up short
            raise KeyboardInterrupt

    def defer(self) -> None:
        self._is_deferred = True

    def allow(self) -> None:
        was_deferred, self._is_deferred = self._is_deferred, False
        if was_deferred and self._has_arrived:
            raise KeyboardInterrupt
