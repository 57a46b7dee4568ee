"""Builds a project's jobs into its output folder."""

import contextlib
import os
import time
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from spvbuild.config.job import Job
from spvbuild.diagnostics import Diagnostic, has_errors
from spvbuild.engine.folder import TargetFolder
from spvbuild.engine.history import Recorder
from spvbuild.engine.locking import locked
from spvbuild.engine.plans import Product, produce
from spvbuild.engine.project import Project, Selection
from spvbuild.engine.result import BuildResult, Message, Outcome, group_messages
from spvbuild.engine.scheduler import Scheduler
from spvbuild.errors import ShaderError, UsageError
from spvbuild.files import Files
from spvbuild.outputs.manifest import MANIFEST
from spvbuild.sources.names import display_path

Progress = Callable[[Outcome], None]


def _manifest_fields(job: Job, product: Product) -> dict[str, Any]:
    assert product.optimized
    meta = product.optimized.meta
    entry, stage = meta["entries"][0] if meta["entries"] else ("", "")
    fields = {"source": job.source, "variant": job.variant, "stage": stage, "entry": entry}
    if len(meta["entries"]) > 1:
        fields["entry_points"] = [{"entry": name, "stage": stage} for name, stage in meta["entries"]]
    return fields | {
        "defines": dict(job.defines),
        "optional": job.settings.optional,
        "size": len(product.optimized.data),
        "instructions": meta["instructions"],
        # The manifest ships with the game, and causes hold the names that a recipe stripped.
        "needs": {key: value for key, value in meta["needs"].items() if key != "causes"},
    }


class Builder:
    """Keeps the manifests in memory, so that later builds through it cost only what they change."""

    def __init__(self, project: Project, scheduler: Scheduler, front: str = "spvbuild build") -> None:
        self.project = project
        self.scheduler = scheduler
        self.outputs = Files(limited=False)  # the outputs as last seen
        self._history = Recorder(project.config.root, front, scheduler.store)
        self._folders: dict[str, TargetFolder] = {}
        self._pipeline_sources = {
            source for sources in project.config.pipelines.values() for source in sources
        }
        self._reflections: dict[tuple[str, str], dict[str, Any] | None] = {}

    def folder(self, target: str) -> TargetFolder:
        if target not in self._folders:
            config = self.project.config
            path = os.path.join(config.output, target)
            inputs = ChainMap(self.project.files.contents, self.project.tree.files.contents)
            self._folders[target] = TargetFolder(path, config.path, self.outputs, inputs)
        return self._folders[target]

    def build(self, selection: Selection, progress: Progress | None = None) -> BuildResult:
        jobs = self.project.select(selection)
        targets = self.project.target_names(selection)
        with self.transaction(targets) as result:
            for product in self.products(jobs):
                outcome = self.publish(product, result)
                if progress:
                    progress(outcome)
            if selection.covers_whole_targets:
                self.remove_stale(targets, result)
                if not selection.targets:
                    self.retire_targets(result)
        self.scheduler.supply.finish_uploads()  # the outputs are there already, and their folder is unlocked
        late = [Message(warning, []) for warning in self.scheduler.warnings()]
        result.messages += [message for message in late if message not in result.messages]
        result.messages[:0] = [Message(warning, []) for warning in self.project.warnings]
        return result

    @contextlib.contextmanager
    def transaction(self, targets: Sequence[str]) -> Iterator[BuildResult]:
        """Locks the output folder. The manifests are written at the end, after an interrupt too."""
        start = time.perf_counter()
        result = BuildResult()
        result.checked = {target: self.project.devices(target).describe() for target in targets}
        with locked(self.project.config.output):
            for target in targets:
                self.folder(target).sweep()
                self.folder(target).refresh()
            problems: list[Diagnostic] = []
            try:
                yield result
                for target in targets:
                    problems += self._finish_target(target, result)
            finally:
                for target in targets:
                    try:
                        self.folder(target).commit()
                    except OSError as error:
                        problems.append(write_error(error))
                self._history.save(time.perf_counter() - start)
        problems += self.scheduler.warnings()
        reports = ((outcome.job, outcome.diagnostics) for outcome in result.outcomes)
        result.messages[:0] = group_messages(reports, self.project.config.root)
        result.messages += [Message(problem, []) for problem in dict.fromkeys(problems)]
        result.seconds = time.perf_counter() - start

    def wants_reflection(self, job: Job) -> bool:
        outputs = self.project.config.targets[job.target].outputs
        return not job.twin and ("reflection" in outputs or job.source in self._pipeline_sources)

    def products(self, jobs: Sequence[Job]) -> Iterator[Product]:
        tree = self.project.tree
        return self.scheduler.run(produce(job, tree, reflect=self.wants_reflection(job)) for job in jobs)

    def publish(self, product: Product, result: BuildResult) -> Outcome:
        """Checks a product against its devices, and writes it if it passes."""
        job, entry = product.job, product.optimized
        diagnostics = list(product.diagnostics)
        rejected_by: tuple[str, ...] = ()
        written: list[str] = []
        if entry:
            devices = self.project.devices(job.target)
            rejected_by = tuple(devices.findings(entry.meta["needs"]))
            diagnostics += devices.verdict(job, entry.meta["needs"]) if rejected_by else ()
        if not has_errors(diagnostics):
            try:
                written += self._write(product)
            except OSError as error:
                diagnostics.append(write_error(error))
        result.changed += (f"{job.target}/{path}" for path in written)
        sha256 = entry.meta["sha256"] if entry and not has_errors(diagnostics) else ""
        if not sha256 and not self.folder(job.target).is_intact(job.output):
            self.folder(job.target).unlist(job.output)
        self._history.note(self.folder(job.target).file(job.output), product, sha256, job.output in written)
        result.outcomes.append(
            Outcome(job, sha256, tuple(product.steps), tuple(diagnostics), rejected_by, time.perf_counter())
        )
        return result.outcomes[-1]

    def _write(self, product: Product) -> Iterator[str]:
        job, folder = product.job, self.folder(product.job.target)
        assert product.optimized
        fields = {"source": job.source} if job.twin else _manifest_fields(job, product)
        if folder.publish("files" if job.twin else "shaders", job.output, product.optimized.data, fields):
            yield job.output
        if job.source in self._pipeline_sources:
            self._reflections[job.target, job.output] = product.reflection
        if not job.twin and "reflection" in self.project.config.targets[job.target].outputs:
            from spvbuild.engine.derivation import listed_shader
            from spvbuild.outputs.derived import derived_files

            shader = listed_shader(folder, job.output, product.reflection)
            for path, data in derived_files(job.target, ["reflection"], [shader]):
                if folder.publish("files", path, data, {"source": job.source}):
                    yield path

    def remove_stale(self, targets: Sequence[str], result: BuildResult) -> None:
        for target in targets:
            self._remove_all_but(target, self.project.expected_paths(target), result)

    def _remove_all_but(self, target: str, kept: Sequence[str], result: BuildResult) -> None:
        folder = self.folder(target)
        for path in sorted(folder.own().keys() - kept):
            try:
                folder.remove(path)
                result.removed.append(f"{target}/{path}")
            except OSError as error:
                result.messages.append(Message(write_error(error, "remove"), []))

    def retire_targets(self, result: BuildResult) -> None:
        """Removes what this config wrote for targets that it no longer has."""
        output = self.project.config.output
        for name in set(os.listdir(output)) - self.project.config.targets.keys():
            if os.path.isfile(os.path.join(output, name, MANIFEST)):
                with contextlib.suppress(UsageError):  # someone else's manifest
                    self.folder(name).refresh()
                    if self.folder(name).own():
                        self.folder(name).sweep()
                        self._remove_all_but(name, (), result)
                        self.folder(name).retire()

    def _finish_target(self, name: str, result: BuildResult) -> list[Diagnostic]:
        config = self.project.config
        if not config.targets[name].outputs and not config.pipelines:
            return []
        from spvbuild.engine.derivation import publish_bundles

        try:
            problems = self._check_pipelines(name)
            if not has_errors(problems):
                result.changed += (
                    f"{name}/{path}" for path in publish_bundles(self.folder(name), config.targets[name])
                )
        except ShaderError as error:
            return [Diagnostic("error", str(error))]
        except OSError as error:
            return [write_error(error)]
        return problems

    def _check_pipelines(self, target: str) -> list[Diagnostic]:
        from spvbuild.engine.derivation import listed_shader
        from spvbuild.outputs.pipelines import check_pipeline

        folder, config = self.folder(target), self.project.config
        by_source: dict[str, list[Any]] = {}
        for job in self.project.jobs if config.pipelines else ():
            is_stage = job.target == target and job.source in self._pipeline_sources and not job.twin
            if is_stage and job.output in folder.records:
                shader = listed_shader(folder, job.output, self._reflections.get((target, job.output)))
                by_source.setdefault(job.source, []).append(shader)
        return [
            finding._replace(file=display_path(os.path.join(config.root, finding.file or sources[0])))
            for name, sources in config.pipelines.items()
            if all(source in by_source for source in sources)
            for finding in check_pipeline(name, [by_source[source] for source in sources])
        ]


def write_error(error: OSError, verb: str = "write") -> Diagnostic:
    return Diagnostic("error", f"cannot {verb} {display_path(str(error.filename))}: {error.strerror}")
