"""The shipped recipes compute the same on random programs. RANDOM_PROGRAMS=N tries more of them."""

import os
import tomllib

import pytest

from spvbuild.passes.recipe import DEFAULT_PASSES, Recipe
from spvbuild.passes.runner import run_recipe, trace_recipe
from spvbuild.verify.comparison import compare
from support.random_programs import random_program
from support.shaders import glsl
from support.tools import ROOT

DESKTOP = tuple(tomllib.loads((ROOT / "configs" / "desktop.toml").read_text())["passes"])
STAGES = ("comp", "vert", "frag")


@pytest.mark.parametrize("passes", [DEFAULT_PASSES, DESKTOP], ids=["default", "desktop"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_PROGRAMS", 6))))
def test_a_recipe_keeps_the_results(session, seed, passes):
    text, recipe = random_program(seed, STAGES[seed % 3]), Recipe(passes=passes)
    before = glsl(text, STAGES[seed % 3])
    after = run_recipe(before, recipe).binary
    steps = ((step.name, step.binary) for step in trace_recipe(before, recipe))
    verdict = compare(before, after, session, steps=steps, seed=seed)
    assert len(after) < len(before)
    assert verdict.outcome in ("identical", "close", "allowed"), f"{verdict}\n{text}"
    assert "wholes" not in verdict.detail
