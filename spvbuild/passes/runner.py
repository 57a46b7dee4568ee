"""Runs a recipe on a module. It calls native code, so only workers import it."""

import time
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

from spvbuild.diagnostics import Diagnostic
from spvbuild.errors import ShaderError
from spvbuild.passes.execution import Execution, Work
from spvbuild.passes.plan import Stage, plan
from spvbuild.passes.recipe import Recipe
from spvbuild.spirv.binary import native_order, version_of
from spvbuild.spirv.environments import env_for
from spvbuild.spirv.interface import InterfaceChanged
from spvbuild.spirv.module import Module
from spvbuild.toolchain.validator import InvalidModule, required_options, validate


class Optimized(NamedTuple):
    binary: bytes
    env: str
    options: list[str]  # the validator's device-dependent options that the result needs
    diagnostics: list[Diagnostic]
    module: Module


class Step(NamedTuple):
    name: str
    binary: bytes
    seconds: float


def run_recipe(binary: bytes, recipe: Recipe) -> Optimized:
    """Validates, optimizes and validates again. A ShaderError names the pass at fault, where one is."""
    work, execution = _start(binary, recipe)
    try:
        for stage in plan(recipe):
            work = execution.run(work, stage, execution.select(work, stage))
        options = required_options(work.binary, execution.env)
    except ShaderError:
        for _ in trace_recipe(binary, recipe):  # fails again, and knows where
            pass
        raise
    return Optimized(
        work.binary, execution.env, options, list(dict.fromkeys(execution.diagnostics)), work.module
    )


def trace_recipe(binary: bytes, recipe: Recipe) -> Iterator[Step]:
    """A valid module after each pass that runs; the last is `run_recipe`'s.

    Where a pass leaves the module invalid and a later one mends it, the two are one step, named "a, b".
    Legalizing HLSL is one step.
    """
    work, execution = _start(binary, recipe)
    binary, is_legal = work.binary, not recipe.legalize
    for stage in plan(recipe):
        passes = execution.select(Work(binary), stage)
        if is_legal:
            binary = yield from _trace_stage(execution, binary, stage, passes)
            continue
        started = time.perf_counter()
        name = stage.group or passes[0]
        try:
            binary = execution.run(Work(binary), stage, passes).binary
            if is_legal := stage.group == "legalize":
                validate(binary, execution.env)
        except ShaderError as error:
            raise _blame(name, stage, error) from None
        if is_legal:
            yield Step(name, binary, time.perf_counter() - started)


def _start(binary: bytes, recipe: Recipe) -> tuple[Work, Execution]:
    binary = native_order(binary)
    env = env_for(version_of(binary), recipe.env)
    try:
        validate(binary, env, before_legalization=recipe.legalize)
    except InvalidModule as error:
        raise InvalidModule(f"the module is not valid for {env}: {error}") from None
    return Work(binary), Execution(recipe, env)


def _trace_stage(
    execution: Execution, start: bytes, stage: Stage, passes: Sequence[str]
) -> Generator[Step, None, bytes]:
    """Each step reruns the stage from its start: ids and cached analyses differ between separate runs."""
    binary, done = start, 0
    failure: ShaderError | None = None
    for count in range(1, len(passes) + 1):
        try:
            result = execution.run(Work(start), stage, passes[:count]).binary
            if result != binary:
                validate(result, execution.env)
        except ShaderError as error:
            failure = failure or _blame(passes[count - 1], stage, error)
            continue
        started = time.perf_counter()
        execution.run(Work(binary), stage, passes[done:count])
        yield Step(", ".join(passes[done:count]), result, time.perf_counter() - started)
        binary, done, failure = result, count, None
    if failure:
        raise failure
    return binary


def _blame(name: str, stage: Stage, error: ShaderError) -> ShaderError:
    if stage.kind == "target":
        return (
            ShaderError(f"{name} made the module invalid: {error}")
            if isinstance(error, InvalidModule)
            else error
        )
    culprit = f"pass '{name}'" + (f" (in {stage.group})" if stage.group not in ("", name) else "")
    if isinstance(error, InterfaceChanged):
        return ShaderError(f"{culprit} {error}, which is part of the shader's interface")
    if isinstance(error, InvalidModule):
        return ShaderError(f"{culprit} left an invalid module: {error}")
    return ShaderError(f"{culprit} failed: {error}")
