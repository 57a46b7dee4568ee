"""A bar on a terminal, and a plain line now and then in a log."""

import sys
import time
from typing import Any

_BAR_AFTER_SECONDS = 0.3  # a shorter build is over before rich has loaded
_LOG_EVERY_SECONDS = 5.0


class Progress:
    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._on_terminal = sys.stderr.isatty()
        self._next = time.monotonic() + (_BAR_AFTER_SECONDS if self._on_terminal else _LOG_EVERY_SECONDS)
        self._bar: Any = None

    def advance(self, _outcome: object) -> None:
        self._done += 1
        if time.monotonic() < self._next:
            return
        if self._on_terminal:
            self._draw()
        else:
            print(f"[{self._done}/{self._total}] building shaders", file=sys.stderr, flush=True)
        self._next = time.monotonic() + (0.1 if self._on_terminal else _LOG_EVERY_SECONDS)

    def _draw(self) -> None:
        if self._bar is None:
            from rich import console, progress

            columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
            terminal = console.Console(stderr=True)
            self._bar = progress.Progress(*columns, console=terminal, transient=True, auto_refresh=False)
            self._bar.add_task("", total=self._total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self._done, refresh=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
