"""The names that `passes` takes. The parent process imports this, so it stays light."""

from spvbuild.errors import UsageError, suggestion
from spvbuild.passes.arguments import argument_words
from spvbuild.passes.groups import FIRST_PASS, FIRST_PASS_REPLACES, GROUPS
from spvbuild.passes.recipe import Recipe

# SPIRV-Tools has no call that lists its passes; a test probes each of these.
_PLAIN_STOCK_PASSES = """
    amd-ext-to-khr canonicalize-ids ccp cfg-cleanup code-sink combine-access-chains compact-ids
    convert-local-access-chains convert-relaxed-to-half convert-to-untyped copy-propagate-arrays
    descriptor-array-scalar-replacement descriptor-composite-scalar-replacement descriptor-scalar-replacement
    eliminate-dead-branches eliminate-dead-code-aggressive eliminate-dead-const eliminate-dead-functions
    eliminate-dead-input-components eliminate-dead-inserts eliminate-dead-members eliminate-dead-variables
    eliminate-local-single-block eliminate-local-single-store fix-func-call-param fix-opextinst-opcodes
    fix-storage-class flatten-decorations fold-spec-const-op-composite freeze-spec-const
    graphics-robust-access if-conversion inline-entry-points-exhaustive inline-entry-points-opaque
    interpolate-fixup legalize-multidim-array local-redundancy-elimination loop-invariant-code-motion
    loop-peeling loop-unroll loop-unswitch merge-blocks merge-return private-to-local redundancy-elimination
    relax-float-ops remove-dont-inline remove-duplicates remove-unused-interface-variables
    replace-desc-array-access-using-var-index replace-invalid-opcode resolve-binding-conflicts
    simplify-instructions split-combined-image-sampler spread-volatile-semantics ssa-rewrite
    strength-reduction strip-nonsemantic strip-reflect unify-const upgrade-memory-model vector-dce
    workaround-1209 wrap-opkill
"""
_NUMBER = "[0-9]{1,9}"
_POSITIVE = ("[1-9][0-9]{0,8}", "a positive integer")
_LAYOUTS = "std(140|430)(EnhancedLayout)?|hlslCbuffer(PackOffset)?|scalar(EnhancedLayout)?"
# name -> (the pattern of its argument, that pattern in words). SPIRV-Tools itself lets junk through.
_STOCK_ARGUMENTS = {
    "convert-to-sampled-image": (
        f"{_NUMBER}:{_NUMBER}( +{_NUMBER}:{_NUMBER})*",
        "set:binding pairs, such as '0:1 0:2'",
    ),
    "loop-fission": _POSITIVE,
    "loop-fusion": _POSITIVE,
    "loop-peeling-threshold": _POSITIVE,
    "loop-unroll-partial": _POSITIVE,
    "modify-maximal-reconvergence": ("add|remove", "'add' or 'remove'"),
    "reduce-load-size": (r"|[0-9]+\.?[0-9]*|\.[0-9]+", "a fraction such as 0.9, or no argument"),
    "scalar-replacement": (f"|{_NUMBER}", "a size limit (0 for none), or no argument"),
    "set-spec-const-default-value": (
        rf"{_NUMBER}:[\w.+-]+( +{_NUMBER}:[\w.+-]+)*",
        "id:value pairs, such as '0:16 1:true'",
    ),
    "struct-packing": (rf"[^:\x00]+:({_LAYOUTS})", "name:rule, such as 'Lights:std430'"),
    "switch-descriptorset": (f"{_NUMBER}:{_NUMBER}", "from:to, such as '0:2'"),
}
STOCK_PASSES = frozenset((*_PLAIN_STOCK_PASSES.split(), *_STOCK_ARGUMENTS))
OWN_PASSES = (
    "algebraic",
    "algebraic-inexact",
    "eliminate-common-uniform",
    "fuse-multiply-add",
    "inline-and-promote",
    "lower-bitfield",
    "lower-pack",
    "strip-debug",
    "trim-capabilities",
)
STRIP_PASSES = ("strip-debug", "strip-nonsemantic", "strip-reflect")
ALIASES = {
    "O": "performance",
    "Os": "size",
    "legalize-hlsl": "legalize",
    # Flags that now run another pass: skipping either name must skip both.
    "eliminate-insert-extract": "simplify-instructions",
    "eliminate-local-multi-store": "ssa-rewrite",
    # The names of the passes' source files.
    "aggressive-dead-code-elim": "eliminate-dead-code-aggressive",
    "block-merge": "merge-blocks",
    "common-uniform-elim": "eliminate-common-uniform",
    "dead-branch-elim": "eliminate-dead-branches",
    "dead-insert-elim": "eliminate-dead-inserts",
    "insert-extract-elim": "simplify-instructions",
    "local-access-chain-convert": "convert-local-access-chains",
    "local-single-block-elim": "eliminate-local-single-block",
    "local-single-store-elim": "eliminate-local-single-store",
    "local-ssa-elim": "ssa-rewrite",
}
# In the order of SPIR-V's Image Format numbers, from 1.
IMAGE_FORMATS = (
    *("rgba32f", "rgba16f", "r32f", "rgba8", "rgba8_snorm", "rg32f", "rg16f", "r11f_g11f_b10f", "r16f"),
    *("rgba16", "rgb10_a2", "rg16", "rg8", "r16", "r8"),
    *("rgba16_snorm", "rg16_snorm", "rg8_snorm", "r16_snorm", "r8_snorm"),
    *("rgba32i", "rgba16i", "rgba8i", "r32i", "rg32i", "rg16i", "rg8i", "r16i", "r8i"),
    *("rgba32ui", "rgba16ui", "rgba8ui", "r32ui", "rgb10_a2ui", "rg32ui", "rg16ui", "rg8ui", "r16ui", "r8ui"),
    *("r64ui", "r64i"),
)


def pass_names() -> list[str]:
    return [*GROUPS, *sorted((*OWN_PASSES, *STOCK_PASSES))]


def user_file(name: str) -> str | None:
    """The file of `file.py:function` or `file.rules`."""
    if name.endswith(".rules"):
        return name
    file, _, function = name.rpartition(":")
    return file if file.endswith(".py") and function.isidentifier() else None


def normalize_pass(text: str, *, skipping: bool = False) -> str:
    """The one spelling of a pass. In `skip_passes`, a pass may go without its argument."""
    text = text.strip()
    if user_file(text):
        return text
    if text.endswith(".py") or ".py:" in text:
        raise UsageError(f"'{text}' names no function; write a Python pass as file.py:function")
    written, equals, argument = text.lstrip("-").partition("=")
    name = written.replace("_", "-").removesuffix("-pass")
    name = ALIASES.get(name, name)
    if name not in STOCK_PASSES and name not in OWN_PASSES and name not in GROUPS:
        raise UsageError(f"unknown pass '{written}'{suggestion(written, pass_names())}")
    if equals and not argument:
        raise UsageError(f"pass '{name}' has nothing after its '='")
    if argument or not skipping:
        _check_argument(name, argument)
    return name + equals + argument


def _check_argument(name: str, argument: str) -> None:
    if name in _STOCK_ARGUMENTS:
        import re

        pattern, wanted = _STOCK_ARGUMENTS[name]
        if not re.fullmatch(pattern, argument, re.ASCII):
            given = f", not '{argument}'" if argument else f"; write {name}=..."
            raise UsageError(f"pass '{name}' takes {wanted}{given}")
    else:
        argument_words(name, argument)


def listed_passes(recipe: Recipe) -> list[str]:
    """The recipe's own entries, less the skipped ones. HLSL is legalized first, listed or not."""
    listed = [name for name in recipe.passes if not is_skipped(name, recipe)]
    if recipe.legalize and listed[:1] != ["legalize"]:
        listed.insert(0, "legalize")
    return listed


def is_skipped(name: str, recipe: Recipe) -> bool:
    if name in recipe.skip_passes:
        return True
    return not user_file(name) and name.partition("=")[0] in recipe.skip_passes


def group_passes(group: str, recipe: Recipe) -> list[str]:
    left_out = [] if recipe.drop_unused else ["eliminate-dead-members"]
    if any(skip.partition("=")[0] in FIRST_PASS_REPLACES for skip in recipe.skip_passes):
        left_out.append(FIRST_PASS)
    return [name for name in GROUPS[group] if name not in left_out and not is_skipped(name, recipe)]


def expand(recipe: Recipe) -> list[str]:
    """Every pass that may run, in order: groups opened and skips applied."""
    return [
        name
        for entry in listed_passes(recipe)
        for name in (group_passes(entry, recipe) if entry in GROUPS else [entry])
    ]
