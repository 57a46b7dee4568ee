"""Ten passes that older build scripts name, by their flags and by their source files' names."""

import pytest

from spvbuild.passes.catalog import normalize_pass
from spvbuild.passes.recipe import Recipe
from spvbuild.passes.runner import run_recipe
from support.rewriting import counts, whole_values
from support.shaders import glsl

# The flag, the file's name, a body, and the instruction that the pass leaves fewer of.
PASSES = [
    ("eliminate-dead-code-aggressive", "aggressive_dead_code_elim", "float t = sin(u.x); o = u;", "Sin"),
    ("merge-blocks", "block_merge", "do { o += u; } while (o.x < 9);", "Label"),
    ("eliminate-common-uniform", "common_uniform_elim", "o = u * u;", "Load"),
    ("eliminate-dead-branches", "dead_branch_elim", "o = u; if (false) o = sin(u);", "Sin"),
    ("eliminate-dead-inserts", "dead_insert_elim", "vec4 t = u; t.x = 1; t.x = 2; o = t;", "CompositeInsert"),
    (
        "eliminate-insert-extract",
        "insert_extract_elim",
        "vec4 t = u; t.x = 1; o.y = t.x;",
        "CompositeExtract",
    ),
    (
        "convert-local-access-chains",
        "local_access_chain_convert",
        "vec4 t = u; t.x = 1; o = t;",
        "AccessChain",
    ),
    ("eliminate-local-single-block", "local_single_block_elim", "vec4 t = u; t += t; o = t;", "Load"),
    ("eliminate-local-single-store", "local_single_store_elim", "vec4 t = u; if (u.x > 0) o = t;", "Load"),
    ("eliminate-local-multi-store", "local_ssa_elim", "vec4 t = u; if (u.x > 0) t = -u; o = t;", "Load"),
]


@pytest.mark.parametrize(("flag", "file", "body", "fewer"), PASSES, ids=[row[0] for row in PASSES])
def test_a_pass_works_by_each_of_its_names(flag, file, body, fewer):
    text = f"layout(binding = 0) uniform U {{ vec4 u; }}; layout(location = 0) out vec4 o; void main() {{ {body} }}"
    before = whole_values(text, "frag") if "Composite" in fewer else glsl(text, "frag")
    names = (flag, f"--{flag}", file, f"{file}_pass", file.replace("_", "-"))
    (result,) = {run_recipe(before, Recipe(passes=(normalize_pass(name),))).binary for name in names}
    assert counts(result)[fewer] < counts(before)[fewer]
