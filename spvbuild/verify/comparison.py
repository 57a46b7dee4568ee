"""Compares what two versions of a shader compute."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Literal, NamedTuple

from spvbuild.device.vulkan.errors import DriverDied, DriverHung, DriverRefused, Unsupported
from spvbuild.device.vulkan.program import Program
from spvbuild.device.vulkan.session import Session
from spvbuild.device.vulkan.workload import Workload
from spvbuild.errors import ShaderError
from spvbuild.spirv.module import Module
from spvbuild.verify.harness import Harness
from spvbuild.verify.results import Place, Reader, Results, is_within_spread
from spvbuild.verify.rounding import RoundingProbe, mixed_controls, single_controls
from spvbuild.verify.undefined import UndefinedProbe, undefined_controls

Outcome = Literal["identical", "close", "allowed", "constant", "not-run", "different"]
OUTCOMES: tuple[Outcome, ...] = ("identical", "close", "allowed", "constant", "not-run", "different")
DEFAULT_ULPS = 64
_REPEATS = 3
_PATIENCE = 3  # times the time limit, so that a shader near it is not blamed on its recipe


class Verdict(NamedTuple):
    outcome: Outcome
    detail: str = ""
    culprit: str = ""  # the first pass at fault

    @property
    def passed(self) -> bool:
        return self.outcome in ("identical", "close")


def _worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: OUTCOMES.index(verdict.outcome))


def compare(
    before: bytes,
    after: bytes,
    session: Session | None = None,
    *,
    steps: Iterable[tuple[str, bytes]] = (),
    seed: int = 0,
    ulps: int = DEFAULT_ULPS,
) -> Verdict:
    """Runs every entry point of two valid modules; the worst outcome is the verdict. Raises `NoDriver`.

    `steps` are the passes that led from one to the other, each with its output; they are read only
    to name the first one at fault. Opening a session takes 0.2 s, so share one among many calls.
    """
    if session is None:
        with Session() as session:
            return compare(before, after, session, steps=steps, seed=seed, ulps=ulps)
    entries, verdicts = Module(before).entries(), []
    for index, entry in enumerate(entries):
        try:
            reference = _Reference(session, before, index, seed, ulps)
            verdict = reference.judge(after)
        except ShaderError as error:
            verdict = Verdict("not-run", str(error))
        if len(entries) > 1 and verdict.detail:
            verdict = verdict._replace(detail=f"{entry.name}: {verdict.detail}")
        if verdict.outcome == "different":
            return verdict._replace(culprit=reference.first_at_fault(steps))
        verdicts.append(verdict)
    return _worst(verdicts) if verdicts else Verdict("not-run", "it has no entry point")


class _Run(NamedTuple):
    number: int
    workload: Workload
    results: Results


class _Reference:
    """One entry point of the original, and what it computes from each set of inputs."""

    def __init__(self, session: Session, binary: bytes, entry_index: int, seed: int, ulps: int) -> None:
        self.session, self.binary = session, binary
        self.harness = Harness(binary, entry_index, session.features, seed)
        scene = self.harness.scene
        self.reader = Reader(
            [scene.regions[index] for index in scene.outputs], ulps, self.harness.exact_specials
        )
        self.program = self.harness.program(binary)
        self.runs: list[_Run] = []
        for number, workload in enumerate(self.harness.workloads, 1):
            try:
                self.runs.append(_Run(number, workload, session.run(self.program, workload)))
            except (DriverDied, DriverRefused):
                # Wilder inputs may overrun a pointer or never end a loop. Those before them still count.
                if len(self.runs) < 2:
                    raise
                break

    @cached_property
    def _rounding_probe(self) -> Program:
        return self.harness.program(self.binary, RoundingProbe)

    @cached_property
    def _undefined_probe(self) -> Program:
        return self.harness.program(self.binary, UndefinedProbe)

    def judge(self, binary: bytes) -> Verdict:
        program, verdicts = self.harness.program(binary), []
        for run in self.runs:
            try:
                results = self.session.run(program, run.workload, _PATIENCE)
            except (DriverDied, DriverRefused) as error:
                if isinstance(error, DriverHung) and self._is_slow_to_compile(program):
                    return Verdict("not-run", f"while it compiled the optimized shader, {error}")
                return Verdict("different", f"only the original runs: {error}")
            verdicts.append(self._judge_run(run, results))
            if verdicts[-1].outcome == "different":
                return verdicts[-1]
        if not self._depends_on_inputs():
            verdicts.append(Verdict("constant", "its results did not depend on its inputs"))
        verdict, total = _worst(verdicts), len(self.harness.workloads)
        if verdict.passed and len(self.runs) < total:
            return verdict._replace(
                detail=f"the original finished only {len(self.runs)} of {total} input sets"
            )
        return verdict

    def _is_slow_to_compile(self, program: Program) -> bool:
        """That is no fault in the results: the original may have come from the driver's cache."""
        try:
            self.session.create(program)
        except (DriverDied, DriverRefused) as error:
            return isinstance(error, DriverHung)
        return False

    def first_at_fault(self, steps: Iterable[tuple[str, bytes]]) -> str:
        last = self.binary
        for name, binary in steps:
            with suppress(Unsupported):
                if binary != last and self.judge(binary).outcome == "different":
                    return name
            last = binary
        return ""

    def _depends_on_inputs(self) -> bool:
        """Whether some value that it wrote in one run ended up otherwise in another."""
        for run in self.runs:
            initial = [run.workload.resources[index].data for index in run.workload.read_back]
            for place in self.reader.changed(initial, run.results):
                if not all(self.reader.is_close(place, run.results, other.results) for other in self.runs):
                    return True
        return False

    def _judge_run(self, run: _Run, after: Results) -> Verdict:
        reader, before = self.reader, run.results
        changed = list(reader.changed(before, after))
        left = [place for place in changed if not reader.is_close(place, before, after)]
        if not left:
            return Verdict("close" if changed else "identical")
        verdict, has_gaps = Verdict("identical"), False
        for cause, explain in (
            ("rounding", partial(self._moved_by_rounding, mixed_controls())),
            ("a NaN, infinity, signed zero, denormal or undefined value", self._moved_by_undefined),
            ("a race, as the original varies from run to run", self._moved_by_itself),
            ("rounding", partial(self._moved_by_rounding, single_controls())),
        ):
            try:
                for explained in explain(run, after, left):
                    if explained and not verdict.detail:
                        verdict = Verdict(
                            "allowed", f"{reader.describe(explained[0], before, after)}, through {cause}"
                        )
                    gone = set(explained)
                    left[:] = [place for place in left if place not in gone]
                    if not left:
                        return verdict
            except (DriverDied, DriverRefused):
                has_gaps = True
        others = f" (and {len(left) - 1} more)" * (len(left) > 1)
        doubt = "; the driver failed on a probe, so Vulkan may allow this" * has_gaps
        return Verdict(
            "different", f"{reader.describe(left[0], before, after)}{others} on input set {run.number}{doubt}"
        )

    def _probe(self, program: Program, run: _Run, controls: Iterable[bytes]) -> Iterator[Results]:
        for control in controls:
            yield self.session.run(program, self.harness.with_controls(run.workload, control), _PATIENCE)

    def _moved_by_rounding(
        self, batches: Iterable[list[bytes]], run: _Run, after: Results, places: list[Place]
    ) -> Iterator[list[Place]]:
        probed: list[Results] = []
        for batch in batches:
            probed += self._probe(self._rounding_probe, run, batch)
            yield [place for place in places if is_within_spread(place, run.results, after, probed)]

    def _moved_by_undefined(self, run: _Run, _: Results, places: list[Place]) -> Iterator[list[Place]]:
        probed = self._probe(self._undefined_probe, run, undefined_controls())
        plain = next(probed)
        for results in probed:
            yield [place for place in places if not self.reader.is_close(place, plain, results)]

    def _moved_by_itself(self, run: _Run, _: Results, places: list[Place]) -> Iterator[list[Place]]:
        for _repeat in range(_REPEATS):
            results = self.session.run(self.program, run.workload)
            yield [place for place in places if not self.reader.is_close(place, run.results, results)]
