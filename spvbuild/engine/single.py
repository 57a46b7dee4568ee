"""Builds one job to a path of the caller's choice."""

from spvbuild.config.job import Job
from spvbuild.diagnostics import has_errors
from spvbuild.engine.devices import DeviceCheck
from spvbuild.engine.plans import Product, produce
from spvbuild.engine.scheduler import Scheduler
from spvbuild.sources.tree import SourceTree


def produce_checked(job: Job, tree: SourceTree, devices: DeviceCheck, scheduler: Scheduler) -> Product:
    """A product that a device rejects has failed."""
    (product,) = scheduler.run([produce(job, tree)])
    if product.optimized:
        product.diagnostics += devices.verdict(job, product.optimized.meta["needs"])
    if has_errors(product.diagnostics):
        product.optimized = None
    return product
