"""Weighs the wait for lookups against the work that they save.

A server can answer every request promptly and still be slower than compiling: a small shader takes a millisecond.
"""

import threading
import time

_ALLOWANCE_SECONDS = 0.001  # a lookup, so that a nearby server is never given up for its misses


class Balance:
    """Only idle time is a loss: not this process's own work, nor the share of the workers that has a task."""

    def __init__(self, timeout: float, workers: int) -> None:
        self._timeout, self._workers = timeout, workers
        self._lock = threading.Lock()
        self._seconds = timeout
        self._lookups = self._most_lookups = 0
        self._builds: set[object] = set()
        self._counted_until = self._answered_at = _idle_clock()

    def _charge(self) -> None:
        before, self._counted_until = self._counted_until, _idle_clock()
        if self._lookups:
            idle_share = max(0.0, 1 - len(self._builds) / self._workers)
            self._seconds -= max(0.0, self._counted_until - before) * idle_share

    def start_lookup(self) -> None:
        with self._lock:
            self._charge()
            if not self._lookups and self._counted_until - self._answered_at > self._timeout:
                self._seconds, self._most_lookups = self._timeout, 0  # another build of a long-lived process
            self._lookups += 1
            self._most_lookups = max(self._most_lookups, self._lookups)

    def end_lookup(self) -> bool:
        """Whether lookups have now lost more than the timeout."""
        with self._lock:
            self._charge()
            self._lookups -= 1
            self._answered_at = self._counted_until
            self._seconds += _ALLOWANCE_SECONDS
            return self._seconds < 0

    def credit(self, seconds: float) -> None:
        """For a hit that took this long to build. Here it would have run beside others."""
        with self._lock:
            self._seconds += seconds / max(1, min(self._workers, self._most_lookups))

    def start_build(self, build: object) -> None:
        with self._lock:
            self._charge()
            self._builds.add(build)

    def end_build(self, build: object) -> None:
        with self._lock:
            self._charge()
            self._builds.discard(build)


def _idle_clock() -> float:
    return time.monotonic() - time.process_time()
