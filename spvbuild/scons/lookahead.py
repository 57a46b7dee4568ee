"""Keeps the workers busy. By itself SCons has only -j shaders in flight, and fewer while it does its own work
or variants wait for a step that they share.

A thread builds the declared shaders into the cache, where their actions then find them. It is only a guess: a
generated source may not be there yet. So it has a view of the files of its own, and reports and writes nothing;
a wrong guess has a key that no action asks for.
"""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import SCons.Node.Alias
import SCons.Node.FS
import SCons.Script

from spvbuild.config.job import Job
from spvbuild.engine.plans import Product, produce
from spvbuild.engine.scheduler import Plan, Scheduler
from spvbuild.errors import SpvbuildError
from spvbuild.files import Files
from spvbuild.scons.sources import mirrored
from spvbuild.sources.tree import SourceTree


class _GuessedTree(SourceTree):
    def locate(self, path: str) -> str | None:
        original = path if ".." in path.split(os.sep) else mirrored(path)
        return original if os.path.exists(original) else path


def _paths_of(targets: Iterable[Any]) -> Iterator[str]:
    for target in targets:
        node = SCons.Node.Alias.default_ans.lookup(target) if isinstance(target, str) else target
        if isinstance(node, SCons.Node.Alias.Alias):
            yield from _paths_of(node.sources)
        else:
            yield node.get_abspath() if isinstance(node, SCons.Node.FS.Base) else os.path.abspath(str(target))


def asked_for(outputs: Iterable[str]) -> set[str]:
    """Those that this run's targets name, directly or by an alias or a folder."""
    named = set(_paths_of(SCons.Script.BUILD_TARGETS or ["."]))

    def is_within(path: str) -> bool:
        return path in named or (path != os.path.dirname(path) and is_within(os.path.dirname(path)))

    return set(filter(is_within, outputs))


def _in_order(plan: Plan[Product]) -> Plan[None]:
    """Largest first would keep SCons waiting for some small shader until the very end."""
    with contextlib.suppress(StopIteration):
        step = next(plan)
        while True:
            step = plan.send((yield step._replace(task=step.task._replace(size=0))))


def start_lookahead(jobs: Sequence[tuple[Job, str]], scheduler: Scheduler, *, in_order: bool) -> None:
    """Each job comes with its project's root."""
    trees = {root: _GuessedTree(root, Files()) for root in {root for _, root in jobs}}

    def run() -> None:
        plans = (produce(job, trees[root]) for job, root in jobs)
        with contextlib.suppress(SpvbuildError):  # the actions meet it too
            for _ in scheduler.run(map(_in_order, plans) if in_order else plans):
                pass

    threading.Thread(target=run, daemon=True).start()
