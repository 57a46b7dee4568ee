"""Runs recipes in the test's own process."""

from spvbuild.passes.recipe import Recipe
from spvbuild.passes.runner import run_recipe

# For the passes that cannot go without one.
EXAMPLE_ARGUMENTS = {
    "convert-to-sampled-image": "=0:9",
    "loop-fission": "=10",
    "loop-fusion": "=50",
    "loop-peeling-threshold": "=20",
    "loop-unroll-partial": "=2",
    "modify-maximal-reconvergence": "=add",
    "set-spec-const-default-value": "=0:1",
    "struct-packing": "=B:std430",
    "switch-descriptorset": "=0:1",
}


def result_of(binary, *passes, **settings):
    return run_recipe(binary, Recipe(passes=passes, **settings))


def optimized(binary, *passes, **settings):
    return result_of(binary, *passes, **settings).binary
