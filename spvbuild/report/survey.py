"""Measures a project's jobs. Results come from the cache or the workers, and no output is written."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spvbuild.config.job import Job
from spvbuild.device.check import Needs, check
from spvbuild.device.model import Device
from spvbuild.diagnostics import Diagnostic, has_errors
from spvbuild.engine.inspection import count_instructions
from spvbuild.engine.plans import Product, StepRecord, produce
from spvbuild.engine.project import Project
from spvbuild.engine.scheduler import Scheduler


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
    runs: dict[tuple[str, float], StepRecord] = {}
    for product in scheduler.run(produce(job, project.tree) for job in jobs):
        # Jobs that share a step get one record of it, whichever cache tier each was served from.
        product.steps = [runs.setdefault((step.worker, step.started), step) for step in product.steps]
        measured[id(product.job)] = _measured(product, project, extra)
        progress(product)
    return [measured[id(job)] for job in jobs]
