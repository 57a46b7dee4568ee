"""The pass lists behind `performance`, `size` and `legalize`."""

# What a module may hold; see features.py.
ALWAYS = 0
CALLS, KILLS, BRANCHES, LOCALS, PRIVATES, UNROLLS = (1 << bit for bit in range(6))

FIRST_PASS = "inline-and-promote"
# It does the work of these, so skipping one of them skips it too.
FIRST_PASS_REPLACES = (
    "convert-local-access-chains",
    "eliminate-dead-functions",
    "eliminate-local-single-block",
    "eliminate-local-single-store",
    "inline-entry-points-exhaustive",
    "merge-return",
    "private-to-local",
    "scalar-replacement",
    "ssa-rewrite",
)
_PROMOTE = (
    "scalar-replacement=100",  # unlimited, as in -O, it takes seconds on a big local array
    "convert-local-access-chains",
    "eliminate-local-single-block",
    "eliminate-local-single-store",
    "ssa-rewrite",
)
# -O's passes without the repeats that removed nothing from real shaders, each with what it needs to have work.
_PERFORMANCE = (
    ("wrap-opkill", CALLS | KILLS),
    ("eliminate-dead-branches", CALLS),
    ("merge-return", CALLS),
    ("inline-entry-points-exhaustive", CALLS),
    ("eliminate-dead-functions", CALLS),
    ("private-to-local", PRIVATES),
    *((name, LOCALS) for name in _PROMOTE),
    ("eliminate-dead-code-aggressive", CALLS),
    ("ssa-rewrite", CALLS),  # a dead access chain kept its variable from the first one
    ("ccp", BRANCHES),
    ("loop-unroll", UNROLLS),
    ("eliminate-dead-branches", BRANCHES),
    ("redundancy-elimination", ALWAYS),
    ("combine-access-chains", ALWAYS),
    ("simplify-instructions", ALWAYS),
    *((name, LOCALS | UNROLLS) for name in _PROMOTE),  # unrolling makes indices constant
    ("vector-dce", ALWAYS),
    ("eliminate-dead-inserts", ALWAYS),
    ("eliminate-dead-branches", BRANCHES),
    ("if-conversion", BRANCHES),
    ("copy-propagate-arrays", LOCALS),
    ("reduce-load-size", ALWAYS),
    ("eliminate-dead-code-aggressive", ALWAYS),
    ("merge-blocks", BRANCHES),
    ("redundancy-elimination", BRANCHES),
    ("simplify-instructions", BRANCHES),
)
# `size` and `legalize` are spirv-opt's -Os and --legalize-hlsl, spelled out so that skip_passes reaches in.
_SIZE = (
    "wrap-opkill",
    "eliminate-dead-branches",
    "merge-return",
    "inline-entry-points-exhaustive",
    "eliminate-dead-functions",
    "private-to-local",
    "scalar-replacement=100",
    "ssa-rewrite",
    "ccp",
    "loop-unroll",
    "eliminate-dead-branches",
    "simplify-instructions",
    "scalar-replacement=100",
    "eliminate-local-single-store",
    "if-conversion",
    "simplify-instructions",
    "eliminate-dead-code-aggressive",
    "eliminate-dead-branches",
    "merge-blocks",
    "convert-local-access-chains",
    "eliminate-local-single-block",
    "eliminate-dead-code-aggressive",
    "copy-propagate-arrays",
    "vector-dce",
    "eliminate-dead-inserts",
    "eliminate-dead-members",
    "eliminate-local-single-store",
    "merge-blocks",
    "ssa-rewrite",
    "redundancy-elimination",
    "simplify-instructions",
    "eliminate-dead-code-aggressive",
    "cfg-cleanup",
)
_LEGALIZE = (
    "wrap-opkill",
    "eliminate-dead-branches",
    "merge-return",
    "inline-entry-points-exhaustive",
    "eliminate-dead-functions",
    "private-to-local",
    "fix-storage-class",
    "eliminate-local-single-block",
    "eliminate-local-single-store",
    "eliminate-dead-code-aggressive",
    "scalar-replacement=0",
    "eliminate-local-single-block",
    "eliminate-local-single-store",
    "eliminate-dead-code-aggressive",
    "ssa-rewrite",
    "combine-access-chains",
    "eliminate-dead-code-aggressive",
    "legalize-multidim-array",
    "ccp",
    "loop-unroll",
    "eliminate-dead-branches",
    "simplify-instructions",
    "eliminate-dead-code-aggressive",
    "copy-propagate-arrays",
    "vector-dce",
    "eliminate-dead-inserts",
    "reduce-load-size",
    "eliminate-dead-code-aggressive",
    "remove-unused-interface-variables",
    "interpolate-fixup",
    "fix-opextinst-opcodes",
)
GROUPS = {
    "performance": (FIRST_PASS, *(name for name, _ in _PERFORMANCE)),
    "size": _SIZE,
    "legalize": _LEGALIZE,
}


def performance_passes(features: int) -> list[str]:
    """The stock passes of `performance` that can have work in a module with these features."""
    return [name for name, needs in _PERFORMANCE if features & needs == needs]
