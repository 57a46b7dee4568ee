"""Jobs that are published together: one target of a config, or outputs that an SConstruct names one by one."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from typing import Protocol

from spvbuild.config.job import Job
from spvbuild.diagnostics import Diagnostic, has_errors
from spvbuild.engine.builder import Builder, write_error
from spvbuild.engine.devices import DeviceCheck
from spvbuild.engine.folder import write_if_changed
from spvbuild.engine.history import Recorder
from spvbuild.engine.plans import Product
from spvbuild.engine.project import Project
from spvbuild.engine.result import BuildResult, Message, Outcome
from spvbuild.engine.scheduler import Scheduler
from spvbuild.files import Files, UnreadableFile
from spvbuild.outputs.derived import derived_paths, reflection_path
from spvbuild.outputs.manifest import MANIFEST
from spvbuild.sources.names import relative_name
from spvbuild.sources.tree import SourceTree
from spvbuild.watch.spare import SpareManifest

FRONT = "spvbuild watch"


class Site(Protocol):
    """Every path here is absolute."""

    tree: SourceTree
    jobs: dict[str, Job]  # by output
    basis: object  # what a job's outcome depends on, beside the job and its sources
    warnings: list[Diagnostic]
    output: str  # a result's `changed` and `removed` start here
    bundles: list[str]  # made from all the jobs
    manifest: str  # empty where there is none

    def take_over(self, earlier: "Site") -> None:
        """Keeps what a site with the same basis has in memory."""

    def files_of(self, output: str) -> list[str]: ...

    def wants_reflection(self, job: Job) -> bool: ...

    def transaction(self) -> contextlib.AbstractContextManager[BuildResult]: ...

    def publish(self, product: Product, result: BuildResult) -> Outcome: ...

    def remove_stale(self, result: BuildResult) -> None: ...

    def listed(self, path: str) -> str | None:
        """The hash of a file that the site has published."""

    def is_disturbed(self, path: str) -> bool:
        """Whether another program has changed or removed a published file, or the manifest."""

    def reread(self) -> bool:
        """Whether another program had replaced the manifest, which `listed` now goes by."""

    def rest(self) -> None:
        """Called between rounds."""

    def close(self) -> None: ...


def _basis_of(devices: DeviceCheck) -> object:
    return devices.is_enforced, [(device.name, device.digest) for device in devices.devices]


class TargetSite:
    def __init__(self, project: Project, target: str, scheduler: Scheduler, retires_targets: bool) -> None:
        self._builder = Builder(project, scheduler, FRONT)
        self._target, self._retires_targets = target, retires_targets
        self._kinds = project.config.targets[target].outputs
        self.tree, self.warnings, self.output = project.tree, project.warnings, project.config.output
        self._prefix = os.path.join(self.output, target, "")
        self.jobs = {self._file(job.output): job for job in project.jobs if job.target == target}
        self.basis: object = (project.config, target, _basis_of(project.devices(target)))
        self.bundles = list(map(self._file, derived_paths(target, self._kinds, [])))
        self.manifest = self._file(MANIFEST)
        self._spare = SpareManifest(self.manifest)
        self._records: object = None

    def _file(self, path: str) -> str:
        return self._prefix + path.replace("/", os.sep)

    def take_over(self, earlier: Site) -> None:
        assert isinstance(earlier, TargetSite)
        earlier._builder.project = self._builder.project
        self._builder, self._records = earlier._builder, earlier._records
        self._spare, earlier._spare = earlier._spare, self._spare

    def files_of(self, output: str) -> list[str]:
        has_reflection = "reflection" in self._kinds and not self.jobs[output].twin
        return [output, reflection_path(output)] if has_reflection else [output]

    def wants_reflection(self, job: Job) -> bool:
        return self._builder.wants_reflection(job)

    def transaction(self) -> contextlib.AbstractContextManager[BuildResult]:
        self._builder.folder(self._target).amend_manifest = self._spare.amend
        return self._builder.transaction([self._target])

    def publish(self, product: Product, result: BuildResult) -> Outcome:
        return self._builder.publish(product, result)

    def remove_stale(self, result: BuildResult) -> None:
        self._builder.remove_stale([self._target], result)
        if self._retires_targets:
            self._builder.retire_targets(result)

    def listed(self, path: str) -> str | None:
        record = self._builder.folder(self._target).records.get(
            path[len(self._prefix) :].replace(os.sep, "/")
        )
        return record.sha256 if record else None

    def is_disturbed(self, path: str) -> bool:
        seen = self._builder.outputs
        if path == self.manifest:
            return Files().identify(path) != seen.identities.get(path)
        return path in seen.contents and seen.file_changed(path)

    def reread(self) -> bool:
        folder = self._builder.folder(self._target)
        folder.refresh()
        known, self._records = self._records, folder.records
        return known is not folder.records

    def rest(self) -> None:
        self._spare.prepare()

    def close(self) -> None:
        self._spare.close()


class LooseSite:
    """It has no manifest, and like SCons it leaves the output of a job that has gone."""

    def __init__(
        self, jobs: Sequence[tuple[str, Job]], tree: SourceTree, devices: DeviceCheck, scheduler: Scheduler
    ) -> None:
        self.tree, self.output, self.manifest = tree, tree.root, ""
        self.jobs = {path: job._replace(output=relative_name(path, tree.root)) for path, job in jobs}
        self._target = jobs[0][1].target
        self.basis: object = (tree.root, self._target, _basis_of(devices))
        self.warnings: list[Diagnostic] = []
        self.bundles: list[str] = []
        self._devices, self._scheduler = devices, scheduler
        self._history = Recorder(tree.root, FRONT, scheduler.store)
        self._seen = Files(limited=False)

    def take_over(self, earlier: Site) -> None:
        assert isinstance(earlier, LooseSite)
        self._seen = earlier._seen

    def files_of(self, output: str) -> list[str]:
        return [output]

    def wants_reflection(self, job: Job) -> bool:
        return False

    @contextlib.contextmanager
    def transaction(self) -> Iterator[BuildResult]:
        start, result = time.perf_counter(), BuildResult()
        result.checked = {self._target: self._devices.describe()}
        yield result
        self._history.save(time.perf_counter() - start)
        result.messages += (Message(warning, []) for warning in self._scheduler.warnings())

    def publish(self, product: Product, result: BuildResult) -> Outcome:
        job, entry = product.job, product.optimized
        path = os.path.normpath(os.path.join(self.output, job.output))
        diagnostics = product.diagnostics + (self._devices.verdict(job, entry.meta["needs"]) if entry else [])
        sha256, written = "", False
        try:
            if entry and not has_errors(diagnostics):
                written = write_if_changed(path, entry.data, self._seen)
                sha256 = entry.meta["sha256"]
            else:
                with contextlib.suppress(UnreadableFile):
                    self._seen.read(path)  # the last good output
        except OSError as error:
            diagnostics.append(write_error(error))
        result.changed += [job.output] * written
        self._history.note(path, product, sha256, written)
        return Outcome(job, sha256, tuple(product.steps), tuple(diagnostics))

    def remove_stale(self, result: BuildResult) -> None:
        pass

    def listed(self, path: str) -> str | None:
        return self._seen.contents.get(path, (None, None))[1]

    def is_disturbed(self, path: str) -> bool:
        return path in self._seen.contents and self._seen.file_changed(path)

    def reread(self) -> bool:
        return False

    def rest(self) -> None:
        pass

    def close(self) -> None:
        pass
