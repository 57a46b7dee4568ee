"""The loop: take settled saves, build what they touch, look at the inputs again, publish."""

import contextlib
import os
import time
from collections.abc import Callable, Generator, Iterable

from spvbuild.diagnostics import Diagnostic
from spvbuild.engine.builder import write_error
from spvbuild.engine.plans import Product, produce
from spvbuild.engine.result import BuildResult, Message, Outcome
from spvbuild.engine.scheduler import Plan, Scheduler
from spvbuild.errors import SpvbuildError, UsageError
from spvbuild.spirv.reflect import interface_digest
from spvbuild.watch.backlog import Backlog
from spvbuild.watch.events import EventSource
from spvbuild.watch.feed import BURST_SECONDS, GRACE_SECONDS, Feed, Interest
from spvbuild.watch.inputs import WatchedFiles
from spvbuild.watch.interrupts import Interrupts
from spvbuild.watch.ledger import Ledger
from spvbuild.watch.origins import Loaded, Origin
from spvbuild.watch.rounds import Round
from spvbuild.watch.sites import Site
from spvbuild.watch.warming import warming_plans

_PATIENCE_SECONDS = 1.0  # for slow jobs that an earlier save started
_CHECKOUT_PATHS = 20  # a batch of more is no save, and gains nothing by going ahead
_LOCK_WAIT_SECONDS = 0.01
_SETTLE_SECONDS = 60.0


class _Superseded(Exception):
    pass


class Watcher:
    def __init__(
        self,
        origin: Origin,
        events: EventSource,
        scheduler: Scheduler,
        interrupts: Interrupts,
        *,
        interfaces: bool,
    ) -> None:
        """With `interfaces`, each published shader comes with the hash of its interface."""
        self._origin, self._scheduler = origin, scheduler
        self._interrupts, self._interfaces = interrupts, interfaces
        self._folder = os.path.dirname(origin.path)
        self._feed = Feed(events, self._folder, self._interest)
        self._settings = WatchedFiles(self._feed)
        self._sources = WatchedFiles(self._feed)
        self._backlog = Backlog()
        self._ledger = Ledger()
        self._must_load = True
        self._loaded: Loaded | None = None  # waits here while a file that it read is being saved
        self._must_tidy = False
        self._unfinished: set[str] = set()  # manifests of sites that need a transaction, with or without jobs
        self._owners: dict[str, tuple[Site, str | None]] = {}  # each output file's site, and its job
        self._late: set[str] = set()  # jobs that a round may go ahead without

    def rounds(self, workers: int, progress: Callable[[int, int], None]) -> Generator[Round, None, None]:
        """Raises SpvbuildError if the first config is broken. `progress` gets jobs done, and their total."""
        backlog, settled_at = self._backlog, 0.0
        timeout: float | None = 0.0
        try:
            while True:
                with self._interrupts.allowed():
                    self._absorb(self._feed.wait(timeout))
                timeout = 0.0
                try:
                    self._build(progress)
                    if not self._ledger.generation:
                        self._warm(workers)
                    if self._publish():
                        yield self._ledger.close_round(backlog.sites)
                except _Superseded:
                    self._late |= backlog.stale
                    continue
                self._feed.end_round()
                for site in backlog.sites:
                    site.rest()
                if time.monotonic() - settled_at > _SETTLE_SECONDS:  # holds the cache to its cap
                    self._scheduler.store.settle()
                    settled_at = time.monotonic()
                if not self._startable():
                    timeout = backlog.seconds_to_retry()
        finally:
            for site in backlog.sites:
                site.close()

    def _interest(self, path: str) -> Interest | None:
        if self._sources.has_read(path) or self._settings.has_read(path):
            return Interest()
        if path in self._owners:
            # Later than a save's own round, which usually makes the same change.
            return (
                Interest(GRACE_SECONDS, is_urgent=False) if self._owners[path][0].is_disturbed(path) else None
            )
        if self._settings.entry_changed(path, self._origin.may_list):
            return Interest(BURST_SECONDS)  # an editor's probe file is gone by then
        return None

    def _absorb(self, paths: set[str]) -> None:
        # Going on would make the folder again, for the outputs.
        if self._ledger.generation and not os.path.isdir(self._folder):
            raise UsageError(f"the project's folder {self._folder} was removed or renamed")
        saved = [path for path in paths if self._sources.content_changed(path)]
        for path in saved:
            self._sources.forget(path)
        self._backlog.invalidate(saved)
        if any(map(self._settings.content_changed, paths)):
            self._must_load = True
            self._ledger.owe_round()
        elif any(self._settings.entry_changed(path, self._origin.may_list) for path in paths):
            self._must_load = True
        self._repair(
            path for path in paths if path in self._owners and self._owners[path][0].is_disturbed(path)
        )
        if self._must_load and self._are_settings_whole():
            self._must_load = False
            self._settings = WatchedFiles(self._feed)
            self._loaded = self._origin.load(self._settings, self._sources, self._scheduler)
            self._feed.catch_up()
        if self._loaded and self._are_settings_whole():
            self._adopt(self._loaded)
        if len(paths) > _CHECKOUT_PATHS:
            self._late.clear()
        self._late |= self._backlog.start_retries()
        if self._startable() or self._unfinished:
            self._ledger.owe_round()

    def _repair(self, paths: Iterable[str]) -> None:
        for site, output in map(self._owners.__getitem__, paths):
            self._unfinished.add(site.manifest)
            self._backlog.redo([output] if output in self._backlog.site_of else [])

    def _are_settings_whole(self) -> bool:
        return not any(map(self._settings.has_read, self._feed.unsettled))

    def _adopt(self, loaded: Loaded) -> None:
        (sites, base, error), self._loaded = loaded, None
        if error and not self._backlog.sites:
            raise error
        self._ledger.note_config(self._origin.path, error)
        if sites is None:
            return
        self._ledger.base = base
        if self._backlog.adopt(sites):
            self._must_tidy = True
            self._unfinished = {site.manifest for site in sites}
        self._owners = {
            path: (site, None) for site in sites for path in (site.manifest, *site.bundles) if path
        }
        for output, site in self._backlog.site_of.items():
            self._owners.update((path, (site, output)) for path in site.files_of(output))

    def _startable(self) -> set[str]:
        """A job waits for as long as a file that it reads is being saved."""
        return self._backlog.stale - self._backlog.readers(self._feed.unsettled)

    def _plan(self, output: str) -> Plan[tuple[str, Product]]:
        site = self._backlog.site_of[output]
        job = site.jobs[output]
        self._backlog.note_inputs(output)
        product = yield from produce(job, site.tree, reflect=self._interfaces or site.wants_reflection(job))
        if product.request:
            product.compiled = b""  # a large round holds every product until it is published
        return output, product

    def _build(self, progress: Callable[[int, int], None]) -> None:
        backlog = self._backlog
        for site in backlog.sites:
            self._adopt_manifest(site)
        wanted = self._startable()
        awaited = wanted - self._late
        may_go_ahead = bool(self._ledger.generation and (awaited or backlog.ready.keys() - self._late))
        patience = (self._ledger.started or 0.0) + _PATIENCE_SECONDS

        def stop() -> bool:
            self._check_for_news()
            return may_go_ahead and not awaited and time.monotonic() > patience

        plans = map(self._plan, [*sorted(awaited), *sorted(wanted - awaited)])
        with contextlib.closing(self._scheduler.run(plans, stop)) as products:
            for done, (output, product) in enumerate(products, 1):
                backlog.stale.remove(output)
                backlog.ready[output] = product
                awaited.discard(output)
                progress(done, len(wanted))
                if stop():
                    break

    def _check_for_news(self) -> bool:
        self._interrupts.check()
        if self._feed.has_news():
            raise _Superseded
        return False

    def _warm(self, workers: int) -> None:
        built = ((each, self._backlog.site_of[output].tree) for output, each in self._backlog.ready.items())
        list(self._scheduler.run(warming_plans(built, workers), self._check_for_news))

    def _adopt_manifest(self, site: Site) -> None:
        """Another build may have replaced the manifest, or the whole folder may have gone."""
        with contextlib.suppress(SpvbuildError, OSError):  # the transaction reports it
            if site.reread():
                told = ((path, file) for path, file in self._ledger.files.items() if path in self._owners)
                self._repair(
                    path
                    for path, file in told
                    if self._owners[path][0] is site and site.listed(path) != file.sha256
                )

    def _verify(self) -> None:
        """Hashes the inputs again, and only then asks for events: a save that spoilt a read has sent one by now."""
        backlog = self._backlog
        for path in backlog.inputs(backlog.ready):
            if self._sources.content_changed(path):
                self._feed.suspect(path)
        if self._feed.catch_up():
            raise _Superseded
        backlog.redo(backlog.readers(self._feed.unsettled) & backlog.ready.keys())

    def _publish(self) -> bool:
        """Whether there is a round to report."""
        backlog, ledger = self._backlog, self._ledger
        if not backlog.sites or not (backlog.ready or self._unfinished or ledger.started):
            return False
        self._verify()
        if not ledger.generation and backlog.stale:
            return False  # the first round is a whole build
        ledger.owe_round()
        by_site: dict[Site, list[str]] = {}
        for output in backlog.ready:
            by_site.setdefault(backlog.site_of[output], []).append(output)
        for site in backlog.sites:
            if site in by_site or site.manifest in self._unfinished:
                self._publish_site(site, by_site.get(site, []))
                self._adopt_manifest(site)
        self._unfinished.clear()
        self._late &= backlog.stale
        if self._must_tidy:
            self._must_tidy = False
            ledger.keep_only(backlog.sites)
            ledger.warn(warning for site in backlog.sites for warning in site.warnings)
            for path in self._owners:
                self._feed.routes.follow(path)
            self._feed.catch_up()
        return True

    def _publish_site(self, site: Site, outputs: list[str]) -> None:
        backlog, ledger = self._backlog, self._ledger
        outcomes: dict[str, Outcome] = {}
        asked = time.monotonic()
        try:
            with contextlib.ExitStack() as stack:
                with self._interrupts.allowed():  # another build may hold the lock for long
                    result = stack.enter_context(site.transaction())
                if time.monotonic() - asked > _LOCK_WAIT_SECONDS:
                    self._verify()
                for output in filter(backlog.ready.__contains__, outputs):
                    outcomes[output] = site.publish(backlog.ready[output], result)
                if self._must_tidy:
                    site.remove_stale(result)
        except (SpvbuildError, OSError) as error:
            if not ledger.generation:
                raise
            problem = write_error(error) if isinstance(error, OSError) else Diagnostic("error", str(error))
            result = BuildResult()
            result.messages.append(Message(problem, []))
            unwritten = backlog.ready.keys() & outputs - outcomes.keys()
            outcomes |= {output: Outcome(site.jobs[output], "", (), (problem,)) for output in unwritten}
        for output, outcome in outcomes.items():
            product = backlog.ready.pop(output)
            ledger.note_outcome(site, output, outcome)
            known = product.reflection if outcome.sha256 and self._interfaces else None
            for path in site.files_of(output):
                ledger.note_file(
                    path, site.listed(path), interface_digest(known) if known and path == output else ""
                )
            was_not_written = product.optimized and not outcome.sha256 and not outcome.rejected_by
            if product.is_transient or was_not_written:
                backlog.retry_later(output)
        for path in site.bundles:
            ledger.note_file(path, site.listed(path))
        ledger.note_result(site, result)
