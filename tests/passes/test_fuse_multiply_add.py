import pytest

from spvbuild._bundled.grammar import Decoration
from spvbuild.passes.recipe import Recipe
from spvbuild.passes.runner import run_recipe
from spvbuild.verify.comparison import compare
from support.rewriting import after, counts, decorated, has_dead_code, ssa
from support.shaders import glsl, spvasm

FUSE = "fuse-multiply-add"
TYPES = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
HALF = """layout(location = 0) in mediump vec3 v; layout(location = 0) out mediump float o;
    void main() { o = v.x * v.y + v.z; }"""


def kernel(body, type="float", scalar="float"):
    return ssa(
        f"{TYPES} layout(binding = 0) buffer B {{ {type} a, b, c, d, x, y; {scalar} s; }};"
        f"void main() {{ {body}; }}"
    )


def arithmetic(binary):
    names = ("Fma", "FMul", "VectorTimesScalar", "FAdd", "FSub", "FNegate")
    return {name: count for name, count in counts(binary).items() if name in names}


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("x = a * b + c", {"Fma": 1}),
        ("x = c + a * b", {"Fma": 1}),
        ("x = a * b - c", {"Fma": 1, "FNegate": 1}),
        ("x = c - a * b", {"Fma": 1, "FNegate": 1}),
        ("x = a * b - vec3(2)", {"Fma": 1}),
        ("x = c - a * 3", {"Fma": 1}),
        ("x = c - -a * b", {"Fma": 1}),
        ("x = a * s + c", {"Fma": 1}),
        ("x = c - a * s", {"Fma": 1, "FNegate": 1}),
        ("x = a * b + c * d", {"Fma": 1, "FMul": 1}),
        ("vec3 p = a * b; x = p + c; y = d - p", {"Fma": 2, "FNegate": 1}),
        ("vec3 p = a * b; if (s > 0) x = p + c; else y = p + d", {"Fma": 2}),
        ("vec3 t = c; for (int i = 0; i < 3; i++) t += t * b; x = t", {"Fma": 1}),
    ],
)
def test_a_product_fuses_into_its_sums(session, body, left):
    before = kernel(body, "vec3")
    fused = after(before, FUSE)
    assert arithmetic(fused) == left
    assert not has_dead_code(fused)
    assert compare(before, fused, session).outcome in ("identical", "close", "allowed")


@pytest.mark.parametrize(
    "body",
    [
        "float p = a * b; x = p + c; y = p",
        "float p = a * b; x = p + p",
        "float p = a * b, t = p + c; for (int i = 0; i < 3; i++) p += t; x = p",
        "precise float t = a * b + c; x = t",
        "precise float p = a * b; x = p + c",
    ],
)
def test_a_product_that_is_precise_or_has_another_use_stays(body):
    before = kernel(body)
    assert after(before, FUSE) == before


@pytest.mark.parametrize("bits", [16, 32, 64])
@pytest.mark.parametrize("type", ["float{}_t", "f{}vec4"])
def test_widths_can_be_chosen(bits, type):
    before = kernel("x = a * s - c", type.format(bits), f"float{bits}_t")
    others = "+".join(str(other) for other in (16, 32, 64) if other != bits)
    assert after(before, f"{FUSE}={others}") == before
    assert after(before, f"{FUSE}={bits}") == after(before, FUSE)
    assert arithmetic(after(before, FUSE)) == {"Fma": 1, "FNegate": 1}


def test_subtraction_can_be_left_out():
    before = kernel("x = a * b + c; y = a * d - c")
    assert arithmetic(after(before, f"{FUSE}=no-subtract")) == {"Fma": 1, "FMul": 1, "FSub": 1}


def test_relaxed_precision_is_kept_and_counts_as_16_bits():
    before = ssa(HALF, "frag")
    assert decorated(after(before, FUSE), Decoration.RelaxedPrecision)["Fma"] == 1
    assert "Fma" in counts(after(before, f"{FUSE}=16"))
    assert after(before, f"{FUSE}=32+64") == before


def test_a_full_precision_product_does_not_join_a_relaxed_sum():
    before = ssa(
        HALF.replace("v.x * v.y", "p").replace("{", "{ highp float h = v.x; mediump float p = h * h;"), "frag"
    )
    assert after(before, FUSE) == before


def test_the_default_recipe_does_not_fuse():
    assert arithmetic(run_recipe(glsl(HALF, "frag"), Recipe()).binary) == {"FMul": 1, "FAdd": 1}


@pytest.mark.parametrize(
    "text",
    [
        "void main() { gl_Position = a * b + c; %s }",
        "invariant shade; void main() { shade = a * b + c; %s }",
        "void main() { gl_Position = a; if (a.x * b.x + c.x > 0) gl_Position = b; %s }",
        "vec4 f(vec4 p) { return p * b + c; } void main() { vec4 t[2]; t[n] = f(a); gl_Position = t[0]; %s }",
    ],
)
def test_a_position_or_an_invariant_output_keeps_its_arithmetic(text):
    before = glsl(
        """layout(binding = 0) uniform U { vec4 a, b, c; int n; };
        layout(location = 0) out vec4 shade; layout(location = 1) out vec4 other;"""
        + text % "other = b * c + a;",
        "vert",
    )
    assert arithmetic(after(before, FUSE)) == {"Fma": 1, "FMul": 1, "FAdd": 1}


def with_fast_math(line):
    """It imports no GLSL.std.450, so fusing has to."""
    return spvasm(
        f"""OpCapability Shader
        OpCapability FloatControls2
        OpExtension "SPV_KHR_float_controls2"
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %in %out
        OpExecutionMode %main OriginUpperLeft
        {line}
        OpDecorate %in Location 0
        OpDecorate %out Location 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %float = OpTypeFloat 32
        %uint = OpTypeInt 32 0
        %none = OpConstant %uint 0
        %contract = OpConstant %uint 0x10000
        %input = OpTypePointer Input %float
        %output = OpTypePointer Output %float
        %in = OpVariable %input Input
        %out = OpVariable %output Output
        %main = OpFunction %void None %function
        %entry = OpLabel
        %a = OpLoad %float %in
        %product = OpFMul %float %a %a
        %sum = OpFAdd %float %product %a
        OpStore %out %sum
        OpReturn
        OpFunctionEnd""",
        "vulkan1.2",
    )


@pytest.mark.parametrize(
    ("line", "fuses"),
    [
        ("", True),
        ("OpDecorate %product FPFastMathMode None", False),
        ("OpDecorate %sum FPFastMathMode NotNaN", False),
        ("OpDecorate %product FPFastMathMode NSZ OpDecorate %sum FPFastMathMode NSZ", False),
        (
            "OpDecorate %product FPFastMathMode AllowContract OpDecorate %sum FPFastMathMode AllowContract",
            True,
        ),
        ("OpExecutionModeId %main FPFastMathDefault %float %none", False),
        ("OpExecutionModeId %main FPFastMathDefault %float %contract", True),
    ],
)
def test_fast_math_modes_decide(line, fuses):
    assert ("Fma" in counts(after(with_fast_math(line), FUSE))) == fuses
