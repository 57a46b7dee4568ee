"""Runs plans, doing each distinct step once.

A plan is a generator. It yields a step, and is resumed with that step's entry: from memory, from a plan that
is already waiting for the same key, from the cache, or from the executor.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Iterable
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from spvbuild.cache.entry import Entry
from spvbuild.cache.local import LocalStore
from spvbuild.engine.executor import Executor, Task

_WINDOW = 1024  # plans under way at once: bounds memory, and leaves enough to start the largest first
_MEMORY_BYTES = 48 << 20
_ENTRY_OVERHEAD_BYTES = 2000
_STOP_CHECK_SECONDS = 0.01


class Step(NamedTuple):
    key: str
    task: Task
    stored: bool = True  # False for results that are not worth keeping, or that hold timings


class Answer(NamedTuple):
    entry: Entry
    origin: str  # "built", or the cache tier that had it


Result = TypeVar("Result")
Plan = Generator[Step, Answer, Result]


class _Run:
    """One caller's plans. They are resumed only on that caller's thread."""

    def __init__(self) -> None:
        self.ready: SimpleQueue[tuple[Plan[Any], Step, Answer, bool]] = SimpleQueue()
        self.built: set[str] = set()
        self.abandoned = False


class Scheduler:
    """Any number of threads may call `run` at once."""

    def __init__(
        self, store: LocalStore, make_executor: Callable[[], Executor], memory: int = _MEMORY_BYTES
    ) -> None:
        self.store = store
        self._make_executor = make_executor
        self._executor: Executor | None = None
        self._lock = threading.Lock()
        self._recent: OrderedDict[str, Entry] = OrderedDict()
        self._room = memory
        self._waiting: dict[str, list[tuple[_Run, Plan[Any]]]] = {}

    def run(
        self, plans: Iterable[Plan[Result]], stop: Callable[[], bool] | None = None
    ) -> Generator[Result, None, None]:
        """Results come as they finish. Closing the generator drops the tasks that have not started.

        So does `stop`, which is asked whenever the wait for a result grows long.
        """
        run = _Run()
        unstarted = iter(plans)
        under_way = 0
        try:
            while True:
                answer: Answer | None = None
                if under_way < _WINDOW and run.ready.empty() and (plan := next(unstarted, None)):
                    under_way += 1
                elif under_way:
                    try:
                        plan, step, answer, must_store = run.ready.get(
                            timeout=_STOP_CHECK_SECONDS if stop else None
                        )
                    except Empty:
                        if stop and stop():
                            return
                        continue
                    run.built.add(step.key)
                    if must_store:
                        self.store.put(step.key, answer.entry)
                else:
                    return
                try:
                    step = plan.send(answer) if answer else next(plan)
                    while answer := self._resolve(step, run, plan):
                        step = plan.send(answer)
                except StopIteration as finished:
                    under_way -= 1
                    yield finished.value
        finally:
            run.abandoned = True

    def _resolve(self, step: Step, run: _Run, plan: Plan[Any]) -> Answer | None:
        """None where the answer will arrive on the run's queue."""
        key = step.key
        with self._lock:
            if entry := self._recent.get(key):
                self._recent.move_to_end(key)
            elif key in self._waiting:
                self._waiting[key].append((run, plan))
                return None
            elif step.stored and (entry := self.store.get(key)):
                self._remember(key, entry)
            else:
                self._waiting[key] = [(run, plan)]
                executor = self._executor = self._executor or self._make_executor()
        if entry:
            return Answer(entry, "built" if key in run.built else "local")
        executor.submit(step.task, lambda entry: self._finish(step, entry), lambda: self._still_wanted(key))
        return None

    def _still_wanted(self, key: str) -> bool:
        with self._lock:
            if all(run.abandoned for run, _ in self._waiting.get(key, ())):
                self._waiting.pop(key, None)
                return False
            return True

    def _finish(self, step: Step, entry: Entry) -> None:
        with self._lock:
            waiters = [(run, plan) for run, plan in self._waiting.pop(step.key, ()) if not run.abandoned]
            if "transient" not in entry.meta:
                self._remember(step.key, entry)
        # A waiter writes the entry, so that the thread that feeds a worker never waits for the disk.
        must_store = step.stored and not entry.failed
        if must_store and not waiters:
            self.store.put(step.key, entry)
        for run, plan in waiters:
            run.ready.put((plan, step, Answer(entry, "built"), must_store))
            must_store = False

    def _remember(self, key: str, entry: Entry) -> None:
        self._recent[key] = entry
        self._room -= len(entry.data) + _ENTRY_OVERHEAD_BYTES
        while self._room < 0:
            self._room += len(self._recent.popitem(last=False)[1].data) + _ENTRY_OVERHEAD_BYTES

    def close(self) -> None:
        if self._executor:
            self._executor.close()
        self.store.settle()

    def __enter__(self) -> "Scheduler":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_scheduler(workers: int | None = None, memory: int = _MEMORY_BYTES) -> Scheduler:
    def local_pool() -> Executor:
        from spvbuild.engine.pool import LocalPool  # a build with nothing to do skips subprocess

        return LocalPool(workers)

    return Scheduler(LocalStore(), local_pool, memory)
