"""Measures a project's jobs. Results come from the cache or the workers, and no output is written."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spvbuild.config.job import Job
from spvbuild.device.check import Needs, check
from spvbuild.device.model import Device
from spvbuild.diagnostics import Diagnostic, has_errors
from spvbuild.engine.inspection import PassStep, count_instructions, trace_plan
from spvbuild.engine.plans import Product, StepRecord, produce, recipe_of
from spvbuild.engine.project import Project
from spvbuild.engine.scheduler import Plan, Scheduler
from spvbuild.errors import ShaderError
from spvbuild.sources.tree import SourceTree


class Amount(NamedTuple):
    size: int = 0
    instructions: int = 0


def total(amounts: Sequence[Amount]) -> Amount:
    return Amount(*map(sum, zip(*amounts, strict=True)))


class Measured(NamedTuple):
    job: Job
    steps: Sequence[StepRecord]
    diagnostics: Sequence[Diagnostic]  # as a build would report them
    sha256: str  # this and the rest are empty where there is no module
    before: Amount
    after: Amount
    needs: Needs
    findings: dict[str, list[Diagnostic]]  # by device, with an empty list for one that can run it

    @property
    def failed(self) -> bool:
        return has_errors(self.diagnostics)


def _measured(product: Product, project: Project, extra: Sequence[Device]) -> Measured:
    job, entry = product.job, product.optimized
    if entry is None:
        return Measured(job, product.steps, product.diagnostics, "", Amount(), Amount(), {}, {})
    needs, own = entry.meta["needs"], project.devices(job.target)
    rejections = own.findings(needs)
    findings = {device.name: rejections.get(device.name, []) for device in own.devices}
    return Measured(
        job,
        product.steps,
        product.diagnostics + own.verdict(job, needs),
        entry.meta["sha256"],
        Amount(len(product.compiled), count_instructions(product.compiled)),
        Amount(len(entry.data), entry.meta["instructions"]),
        needs,
        {device.name: check(needs, device) for device in extra} | findings,
    )


def measure(
    project: Project,
    jobs: Sequence[Job],
    scheduler: Scheduler,
    extra: Sequence[Device],
    progress: Callable[[object], None],
) -> list[Measured]:
    """In the order of the jobs."""
    measured = {}
    for product in scheduler.run(produce(job, project.tree) for job in jobs):
        measured[id(product.job)] = _measured(product, project, extra)
        progress(product)
    return [measured[id(job)] for job in jobs]


def _slowest(measured: Sequence[Measured], count: int) -> list[Job]:
    """One job from each source, since its variants would tell the same story."""
    slowest: dict[str, Job] = {}
    built = (each for each in measured if each.sha256)
    for each in sorted(
        built, key=lambda each: -sum(s.seconds for s in each.steps if s.function == "optimize")
    ):
        slowest.setdefault(each.job.source, each.job)
    return list(slowest.values())[:count]


def _traced(job: Job, tree: SourceTree) -> Plan[tuple[bytes, list[PassStep]]]:
    product = yield from produce(job, tree)
    try:
        return product.compiled, (yield from trace_plan(product.compiled, recipe_of(job)))
    except ShaderError:  # tracing takes many times as long as building, and may run past the limit for a job
        return b"", []


def time_passes(
    measured: Sequence[Measured], tree: SourceTree, scheduler: Scheduler, count: int
) -> dict[str, Any]:
    """A build runs many passes in one call, so they are timed here, one at a time, on the slowest shaders."""
    totals: dict[str, Counter[str]] = {}
    modules = 0
    for compiled, steps in scheduler.run(_traced(job, tree) for job in _slowest(measured, count)):
        modules += bool(steps)
        before = count_instructions(compiled) if steps else 0
        for step in steps:
            after = count_instructions(step.binary)
            sums = totals.setdefault(step.name, Counter())
            sums.update(microseconds=round(step.seconds * 1e6), runs=1, removed=before - after)
            before = after
    return {"modules": modules, "totals": [{"name": name, **sums} for name, sums in totals.items()]}
