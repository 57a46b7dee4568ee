"""What a build did."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from spvbuild.config.job import Job
from spvbuild.diagnostics import Diagnostic
from spvbuild.engine.plans import StepRecord, status_of
from spvbuild.sources.names import display_path

_CONTEXTS_SHOWN = 3


class Outcome(NamedTuple):
    job: Job
    sha256: str  # empty if the job failed
    steps: tuple[StepRecord, ...]
    diagnostics: tuple[Diagnostic, ...]
    rejected_by: tuple[str, ...] = ()  # devices that cannot run it
    finished: float = 0.0  # by time.perf_counter

    @property
    def status(self) -> str:
        return status_of(self.sha256, self.steps)

    @property
    def name(self) -> str:
        """The output, from the output folder."""
        return f"{self.job.target}/{self.job.output}"


class Message(NamedTuple):
    """A diagnostic, once for all the jobs that share it. Its file opens from the working folder."""

    diagnostic: Diagnostic
    jobs: list[Job]

    def _contexts(self) -> list[str]:
        name = os.path.basename(self.diagnostic.file)
        return [
            job.context if os.path.basename(job.source) == name else f"{job.source} {job.context}".strip()
            for job in self.jobs[:_CONTEXTS_SHOWN]
        ]

    def __str__(self) -> str:
        more = f" and {len(self.jobs) - _CONTEXTS_SHOWN} more" if len(self.jobs) > _CONTEXTS_SHOWN else ""
        return self.diagnostic.format(", ".join(self._contexts()) + more)

    def as_json(self) -> dict[str, Any]:
        jobs = [
            {"source": job.source, "target": job.target, "variant": job.variant, "output": job.output}
            for job in self.jobs
        ]
        return {**self.diagnostic._asdict(), "jobs": jobs}


def group_messages(reports: Iterable[tuple[Job, Iterable[Diagnostic]]], root: str) -> list[Message]:
    grouped: dict[Diagnostic, list[Job]] = {}
    for job, diagnostics in reports:
        for diagnostic in dict.fromkeys(diagnostics):
            grouped.setdefault(diagnostic._replace(file=diagnostic.file or job.source), []).append(job)
    return [
        Message(
            diagnostic._replace(file=display_path(os.path.join(root, diagnostic.file))),
            sorted(jobs, key=lambda job: (job.target, job.output)),
        )
        for diagnostic, jobs in sorted(grouped.items(), key=lambda item: (item[0].file, item[0].line))
    ]


class BuildResult:
    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []
        self.messages: list[Message] = []
        self.changed: list[str] = []  # files written, from the output folder
        self.removed: list[str] = []
        self.checked: dict[str, str] = {}  # by target, in words
        self.seconds = 0.0

    def count(self, status: str) -> int:
        return sum(outcome.status == status for outcome in self.outcomes)

    @property
    def ok(self) -> bool:
        return all(message.diagnostic.severity != "error" for message in self.messages)

    @property
    def distinct(self) -> int:
        return len({outcome.sha256 for outcome in self.outcomes} - {""})

    def idle_axes(self) -> dict[str, list[str]]:
        """By source, the axes whose value changed no output."""
        groups: dict[tuple[str, str], dict[object, str]] = {}
        compared: dict[tuple[str, str], bool] = {}
        for outcome in self.outcomes:
            job = outcome.job
            for position, (axis, _) in enumerate(job.axes):
                key = (job.source, axis)
                if compared.get(key) is False:
                    continue
                others = (id(job.settings), job.entry, job.axes[:position], job.axes[position + 1 :])
                seen = groups.setdefault(key, {})
                if others in seen:
                    compared[key] = bool(outcome.sha256) and seen[others] == outcome.sha256
                seen[others] = outcome.sha256
        idle: dict[str, list[str]] = {}
        for (source, axis), is_idle in sorted(compared.items()):
            if is_idle:
                idle.setdefault(source, []).append(axis)
        return idle

    def as_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            **{status: self.count(status) for status in ("built", "cached", "failed")},
            "distinct": self.distinct,
            "changed": sorted(self.changed),
            "removed": sorted(self.removed),
            "idle_axes": self.idle_axes(),
            "checked": self.checked,
            "optional_rejected": sum(bool(o.rejected_by) and o.job.settings.optional for o in self.outcomes),
            "diagnostics": [message.as_json() for message in self.messages],
            "seconds": round(self.seconds, 3),
        }
