"""Options as the arguments of slangc and dxc."""

import re

from spvbuild.compilers.request import Options
from spvbuild.errors import UsageError
from spvbuild.spirv.environments import DEFAULT_ENV, SPIRV_VERSIONS

REGISTER_CLASSES = ("b", "s", "t", "u")
DEAD_CODE_PASSES = ("eliminate-dead-functions", "eliminate-dead-code-aggressive")
# Slang's name, and dxc's profile.
_STAGES = {
    "vert": ("vertex", "vs"),
    "tesc": ("hull", "hs"),
    "tese": ("domain", "ds"),
    "geom": ("geometry", "gs"),
    "frag": ("fragment", "ps"),
    "comp": ("compute", "cs"),
    "task": ("amplification", "as"),
    "mesh": ("mesh", "ms"),
    "rgen": ("raygeneration", "lib"),
    "rint": ("intersection", "lib"),
    "rahit": ("anyhit", "lib"),
    "rchit": ("closesthit", "lib"),
    "rmiss": ("miss", "lib"),
    "rcall": ("callable", "lib"),
}
_STAGE_MISMATCH = "38006"  # Slang would compile a [shader("fragment")] function as a vertex shader
_UNSHIFTED_REGISTER = "39029"  # its number is its binding, as with dxc
_HIDES_AN_INPUT = re.compile(r"^-[ID]|^@|[/\\]")
_MOVES_THE_OUTPUT = re.compile(r"-(?:o|F[a-z]{1,2}|P|M[DF]?|depfile|target|-)")


def check_flag(flag: str) -> str:
    """The cache must know every file and macro that a compile can see."""
    if _HIDES_AN_INPUT.search(flag):
        raise UsageError(f"'{flag}' names a file or a macro; use `include` or `defines`")
    if _MOVES_THE_OUTPUT.fullmatch(flag):
        raise UsageError(f"'{flag}' changes the compiler's output, which is spvbuild's to set")
    return flag


def _shared(options: Options, source: str) -> list[str]:
    # All classes or none: given one shift, Slang ignores the register numbers of the other classes,
    # and given any, it no longer gives free bindings to resources without a register.
    given = {name: shift for name, shift in options.hlsl.register_shifts if shift}
    shifts = [(name, given.get(name, 0)) for name in REGISTER_CLASSES if given]
    return [
        f"./{source}" if source.startswith(("-", "@")) else source,
        *(part for name, shift in shifts for part in (f"-fvk-{name}-shift", str(shift), "all")),
        *(f"-D{name}={value}" for name, value in options.defines),
    ]


def slang_arguments(options: Options, source: str) -> list[str]:
    arguments = ["-lang", options.language, *_shared(options, source), "-target", "spirv", "-O0"]
    arguments += ["-profile", "spirv_{}_{}".format(*SPIRV_VERSIONS[options.env or DEFAULT_ENV])]
    arguments += ["-fvk-use-entrypoint-name", "-warnings-as-errors", _STAGE_MISMATCH]
    arguments += ["-warnings-disable", _UNSHIFTED_REGISTER]
    arguments.append(f"-matrix-layout-{options.hlsl.matrix_layout.replace('_', '-')}")
    if options.entry:
        arguments += ["-entry", options.entry]
        arguments += ["-stage", _STAGES[options.stage][0]] if options.stage else []
    if options.debug:
        arguments.append("-g1")  # lines alone; from -g2 on, the module needs a device extension
    return [*arguments, *options.hlsl.flags]


def dxc_arguments(options: Options, source: str) -> list[str]:
    env = (options.env or DEFAULT_ENV).replace("spv", "spirv").replace("vulkan1.4", "vulkan1.3")
    profile = _STAGES[options.stage][1] if options.stage and options.entry else "lib"
    arguments = [*_shared(options, source), "-spirv", f"-fspv-target-env={env}"]
    # Optimizing is left to the recipe, but unused resources go, as they do at dxc's default level.
    arguments.append(f"-Oconfig={','.join(f'--{name}' for name in DEAD_CODE_PASSES)}")
    arguments += ["-T", f"{profile}_{options.hlsl.shader_model.replace('.', '_')}"]
    arguments.append("-Zpr" if options.hlsl.matrix_layout == "row_major" else "-Zpc")
    if options.entry:
        arguments += ["-E", options.entry]
    if options.debug:
        arguments.append("-fspv-debug=line")
    return [*arguments, *options.hlsl.flags]
