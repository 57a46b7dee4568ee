"""Where tasks run: local workers or a cluster."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from spvbuild.cache.entry import Entry


class Task(NamedTuple):
    """A pure function of its arguments and blobs; see `tasks.py`."""

    function: str
    arguments: tuple[Any, ...]
    blobs: Mapping[str, bytes] = {}  # by digest, so that each reaches a worker once
    size: int = 0  # bytes of input: the largest tasks start first
    finishes_job: bool = False  # these go ahead of the rest, so that few modules wait in memory


# Called once, from any thread. A crash or a limit is a failed entry with "transient" in its meta.
Done = Callable[[Entry], None]


class Executor(Protocol):
    def submit(self, task: Task, done: Done, wanted: Callable[[], bool]) -> None:
        """`wanted` is asked before the task starts, and perhaps while it runs; a no lets the task be dropped."""

    def close(self) -> None: ...
