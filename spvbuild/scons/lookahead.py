"""Keeps a cluster busy. An action blocks its thread, so by itself SCons has only -j shaders in flight.

A thread builds the declared shaders into the cache, where their actions then find them. It is only a guess: a
generated source may not be there yet. So it has a view of the files of its own, and reports and writes nothing;
a wrong guess has a key that no action asks for.
"""

import contextlib
import os
import threading
from collections.abc import Sequence

from spvbuild.config.job import Job
from spvbuild.engine.plans import produce
from spvbuild.engine.scheduler import Scheduler
from spvbuild.errors import SpvbuildError
from spvbuild.files import Files
from spvbuild.scons.sources import mirrored
from spvbuild.sources.tree import SourceTree


class _GuessedTree(SourceTree):
    def locate(self, path: str) -> str | None:
        original = path if ".." in path.split(os.sep) else mirrored(path)
        return original if os.path.exists(original) else path


def start_lookahead(jobs: Sequence[tuple[Job, str]], scheduler: Scheduler) -> None:
    """Each job comes with its project's root."""
    trees = {root: _GuessedTree(root, Files()) for root in {root for _, root in jobs}}

    def run() -> None:
        with contextlib.suppress(SpvbuildError):  # the actions meet it too
            for _ in scheduler.run(produce(job, trees[root]) for job, root in jobs):
                pass

    threading.Thread(target=run, daemon=True).start()
