"""Runs a recipe on a module. It calls native code, so only workers import it."""

import importlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from spvbuild.diagnostics import Diagnostic
from spvbuild.passes.catalog import STOCK_PASSES, expand
from spvbuild.passes.recipe import Recipe
from spvbuild.spirv.binary import native_order, version_of
from spvbuild.spirv.environments import env_for
from spvbuild.spirv.module import Module
from spvbuild.toolchain.optimizer import optimize
from spvbuild.toolchain.validator import required_options, validate


class Optimized(NamedTuple):
    binary: bytes
    env: str
    options: list[str]
    diagnostics: list[Diagnostic]
    module: Module


class Step(NamedTuple):
    name: str
    binary: bytes
    seconds: float


def run_recipe(binary: bytes, recipe: Recipe) -> Optimized:
    binary = native_order(binary)
    env = env_for(version_of(binary), recipe.env)
    for step in trace_recipe(binary, recipe):
        binary = step.binary
    return Optimized(binary, env, required_options(binary, env), [], Module(binary))


def trace_recipe(binary: bytes, recipe: Recipe) -> Iterator[Step]:
    binary = native_order(binary)
    env = env_for(version_of(binary), recipe.env)
    validate(binary, env, before_legalization=recipe.legalize)
    for entry in expand(recipe):
        start = time.perf_counter()
        name, _, argument = entry.partition("=")
        if name in STOCK_PASSES:
            binary = optimize(binary, env, [entry], preserve=not recipe.drop_unused)
        else:
            module = Module(binary)
            if importlib.import_module(f"spvbuild.passes.{name.replace('-', '_')}").run(module, argument):
                binary = module.encode()
        yield Step(entry, binary, time.perf_counter() - start)
