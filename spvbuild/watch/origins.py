"""Where the jobs come from."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from spvbuild.config.globs import Patterns
from spvbuild.config.loader import Config, load_config
from spvbuild.engine.project import Project, Selection
from spvbuild.engine.scheduler import Scheduler
from spvbuild.errors import SpvbuildError
from spvbuild.sources.tree import SourceTree
from spvbuild.watch.inputs import WatchedFiles
from spvbuild.watch.sites import Site, TargetSite


class Loaded(NamedTuple):
    sites: list[Site] | None  # None keeps the last good ones
    base: str = ""  # the folder from which outputs are named
    error: SpvbuildError | None = None


class Origin(Protocol):
    path: str

    def load(self, settings: WatchedFiles, sources: WatchedFiles, scheduler: Scheduler) -> Loaded:
        """Reads through `settings` whatever decides the jobs. The sites read shaders through `sources`."""

    def may_list(self, path: str) -> bool:
        """Whether a file that comes or goes in a listed folder can change the jobs."""


def source_patterns(configs: Sequence[Config]) -> list[Patterns]:
    blocks = ((block, config.root) for config in configs for block in config.blocks)
    return [Patterns(block.layer["sources"], root, folders=False) for block, root in blocks]


def is_listed(path: str, patterns: list[Patterns]) -> bool:
    """Device profiles and drivers are found by listing folders too."""
    return path.lower().endswith(".json") or any(path in each for each in patterns)


class ConfigOrigin:
    def __init__(self, path: str, targets: Sequence[str]) -> None:
        self.path, self._targets = path, targets
        self._last_good: Config | None = None
        self._patterns: list[Patterns] = []
        self._tree: SourceTree | None = None

    def load(self, settings: WatchedFiles, sources: WatchedFiles, scheduler: Scheduler) -> Loaded:
        def sites_of(config: Config) -> Loaded:
            self._patterns += source_patterns([config])
            self._tree = self._tree or SourceTree(config.root, sources)
            project = Project(config, settings, self._tree)
            names = project.target_names(Selection(self._targets))
            sites: list[Site] = [
                TargetSite(project, name, scheduler, name == names[0] and not self._targets) for name in names
            ]
            self._last_good = config
            return Loaded(sites, config.output)

        self._patterns = []
        try:
            return sites_of(load_config(self.path, settings))
        except SpvbuildError as error:
            if self._last_good:
                with contextlib.suppress(SpvbuildError):  # so that it still finds new shaders
                    return sites_of(self._last_good)._replace(error=error)
            return Loaded(None, error=error)

    def may_list(self, path: str) -> bool:
        return is_listed(path, self._patterns)
