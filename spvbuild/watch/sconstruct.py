"""Takes the jobs from an SConstruct, by running SCons on it."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence

from spvbuild.config.globs import Patterns
from spvbuild.engine.devices import DeviceCheck
from spvbuild.engine.project import Project
from spvbuild.engine.scheduler import Scheduler
from spvbuild.errors import SpvbuildError, UsageError, suggestion
from spvbuild.files import Files
from spvbuild.scons.handover import ALIAS, Handover, Layout, LooseJob
from spvbuild.sources.languages import identify
from spvbuild.sources.names import display_path
from spvbuild.sources.tree import SourceTree
from spvbuild.watch.inputs import WatchedFiles
from spvbuild.watch.origins import Loaded, is_listed, source_patterns
from spvbuild.watch.sites import LooseSite, Site, TargetSite

_START = "from spvbuild.scons.handover import main; main()"


def _mirrored(path: str, pairs: Iterable[tuple[str, str]]) -> list[str]:
    """The innermost folder comes first."""
    ordered = sorted(pairs, key=lambda pair: -len(pair[0]))
    return [other + path[len(folder) :] for folder, other in ordered if path.startswith(folder + os.sep)]


class MirroredTree(SourceTree):
    """Finds files as SCons does, through variant folders and repositories."""

    def __init__(self, root: str, files: Files, layout: Layout) -> None:
        super().__init__(root, files)
        self.layout = layout

    def places(self, path: str) -> list[str]:
        if path in self.layout.generated or ".." in path.split(os.sep):
            return [path]
        near = _mirrored(path, self.layout.variant_folders)
        if not path.startswith(self.layout.duplicating):  # a copy may be stale
            near.append(path)
        return [each for place in near for each in (place, *_mirrored(place, self.layout.repositories))]

    def locate(self, path: str) -> str | None:
        return next(filter(self.files.exists, self.places(path)), None)


class SconsOrigin:
    def __init__(self, path: str, targets: Sequence[str], arguments: Sequence[str]) -> None:
        self.path, self._targets, self._arguments = path, targets, arguments
        self._trees: dict[tuple[str, Layout], MirroredTree] = {}
        self._last_good = Handover()
        self._patterns: list[Patterns] = []
        self._outputs: set[str] = set()
        self._extensions: set[str] = set()

    def load(self, settings: WatchedFiles, sources: WatchedFiles, scheduler: Scheduler) -> Loaded:
        try:
            if settings.read(self.path) is None:
                raise UsageError(f"{display_path(self.path)}: no such file")
            self._last_good = self._run_scons(settings)
            return Loaded(
                self._sites(self._last_good, settings, sources, scheduler), os.path.dirname(self.path)
            )
        except SpvbuildError as error:
            for path in self._last_good.contents:  # SCons may have stopped before it came to the broken one
                if settings.exists(path):
                    settings.identify(path)
            return Loaded(None, error=error)

    def _run_scons(self, settings: WatchedFiles) -> Handover:
        top, name = os.path.split(self.path)
        with tempfile.NamedTemporaryFile(delete=False) as file:
            pass
        try:
            command = [sys.executable, "-P", "-c", _START, file.name, "-s", "-f", name, *self._arguments]
            done = subprocess.run(
                command, cwd=top, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
            )
            with open(file.name, "rb") as written:
                handover: Handover = pickle.load(written) if written.peek(1) else Handover()
        finally:
            os.unlink(file.name)
        settings.adopt(handover.contents, handover.names)
        for path in handover.unread:
            settings.identify(path)
        if not handover.is_complete:
            cause = f"SCons failed:\n{done.stderr.strip()}"
            if f"target `{ALIAS}'" in done.stderr:
                cause = "it has no shaders; call env.SpirvOptimize() or env.SpirvShaders()"
            raise UsageError(f"{display_path(self.path)}: {cause}")
        return handover

    def _sites(
        self, handover: Handover, settings: WatchedFiles, sources: WatchedFiles, scheduler: Scheduler
    ) -> list[Site]:
        known = sorted({name for _, name in handover.projects} | {each.job.target for each in handover.loose})
        for name in set(self._targets).difference(known):
            raise UsageError(f"{display_path(self.path)}: unknown target '{name}'{suggestion(name, known)}")
        self._patterns = source_patterns([config for config, _ in handover.projects])
        self._outputs = {each.output for each in handover.loose}
        self._extensions = {os.path.splitext(each.job.path)[1] for each in handover.loose}
        self._trees = {key: tree for key, tree in self._trees.items() if key[1] == handover.layout}

        def tree(root: str) -> MirroredTree:
            return self._trees.setdefault(
                (root, handover.layout), MirroredTree(root, sources, handover.layout)
            )

        sites: list[Site] = [
            TargetSite(Project(config, settings, tree(config.root)), name, scheduler, retires_targets=False)
            for config, name in handover.projects
            if name in (self._targets or known)
        ]
        groups: dict[object, list[LooseJob]] = {}
        for each in handover.loose:
            if each.job.target in (self._targets or known):
                groups.setdefault((each.root, each.job.target, each.target.devices), []).append(each)
        for group in groups.values():
            jobs, devices = (
                [(each.output, each.job) for each in group],
                DeviceCheck(group[0].target, settings),
            )
            sites.append(LooseSite(jobs, tree(group[0].root), devices, scheduler))
        return sites

    def may_list(self, path: str) -> bool:
        """A Glob's pattern is not known, so any shader or SConscript counts."""
        name = os.path.basename(path)
        if path in self._outputs or name.startswith("."):
            return False
        is_shader = bool(identify(name)[0]) or os.path.splitext(name)[1] in self._extensions
        return is_shader or name == "SConscript" or is_listed(path, self._patterns)
