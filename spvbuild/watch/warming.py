"""After a first round that came from the cache, no worker has started, and the first save would wait for one."""

import os
from collections.abc import Iterable, Iterator

from spvbuild.config.job import Job
from spvbuild.engine.plans import Product, produce
from spvbuild.engine.scheduler import Plan, Step
from spvbuild.sources.tree import SourceTree

_KINDS = 4
_SLOWEST_SECONDS = 2.0


def _uncached(plan: Plan[Product]) -> Plan[None]:
    try:
        step = next(plan)
        while True:
            step = plan.send((yield Step(os.urandom(16).hex(), step.task, stored=False)))
    except StopIteration:
        return


def warming_plans(built: Iterable[tuple[Product, SourceTree]], workers: int) -> Iterator[Plan[None]]:
    """Builds the quickest job of each kind again, once a worker: compilers set up each stage on first use."""
    quickest: dict[tuple[str, str], tuple[float, Job, SourceTree]] = {}
    warm = set()
    for product, tree in built:
        kind, seconds = (product.job.language, product.job.stage), sum(step.seconds for step in product.steps)
        if any(step.origin == "built" for step in product.steps[:1]):
            warm.add(kind)
        if seconds < quickest.get(kind, (_SLOWEST_SECONDS,))[0]:
            quickest[kind] = seconds, product.job, tree
    for _, job, tree in [quickest[kind] for kind in quickest if kind not in warm][:_KINDS]:
        yield from (_uncached(produce(job, tree)) for _ in range(workers))
