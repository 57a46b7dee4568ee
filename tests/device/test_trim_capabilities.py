"""`trim-capabilities` removes what only dead code used, and nothing else."""

import pytest

from spvbuild._bundled.grammar import NAMES
from spvbuild.passes.recipe import Recipe
from spvbuild.passes.runner import run_recipe
from spvbuild.spirv.module import Module
from support.devices import broken_rules, custom_device
from support.oracle.case import uses
from support.oracle.feature_cases import FEATURE_CASES
from support.shaders import glsl, spvasm

EXTENSIONS = uses(
    *("EXT_shader_explicit_arithmetic_types", "KHR_shader_subgroup_arithmetic", "EXT_buffer_reference"),
    *("EXT_buffer_reference_uvec2", "EXT_shader_atomic_float", "EXT_nonuniform_qualifier"),
)
DECLARATIONS = """layout(binding = 0) buffer B { float v; int i; uvec2 address; };
layout(binding = 1) uniform sampler2D maps[2]; layout(buffer_reference) buffer Far { float f; };"""
USES = {
    "Float64": "v = float(double(v) * 2.0lf);",
    "Int64": "v = float(int64_t(v) << i);",
    "Float16": "v = float(float16_t(v) * 2.0hf);",
    "Int16": "v = float(int16_t(v) * int16_t(i));",
    "Int8": "v = float(int8_t(v) * int8_t(i));",
    "GroupNonUniformArithmetic": "v = subgroupAdd(v);",
    "PhysicalStorageBufferAddresses": "v = Far(address).f;",
    "AtomicFloat32AddEXT": "atomicAdd(v, 1.0);",
    "ImageGatherExtended": "v = textureGatherOffset(maps[0], vec2(0), ivec2(i)).x;",
    "SampledImageArrayNonUniformIndexing": "v = textureLod(maps[nonuniformEXT(i)], vec2(0), 0).x;",
}


def capabilities(binary):
    return {NAMES["Capability"][inst.args[0]] for inst in Module(binary).capabilities}


def optimized(binary, **recipe):
    return run_recipe(binary, Recipe(**recipe)).binary


def with_live(code):
    body = f"if (FANCY) {{ {' '.join(USES.values())} }} {code} v += 1;"
    return glsl(f"{EXTENSIONS}{DECLARATIONS} const bool FANCY = false; void main() {{ {body} }}")


def test_dead_code_fails_no_shader():
    before = with_live("")
    assert capabilities(before) > set(USES)
    after = optimized(before)
    assert (capabilities(after), Module(after).extensions) == ({"Shader"}, [])
    assert broken_rules(after, "android-2022") == []


@pytest.mark.parametrize("name", USES)
def test_the_one_that_live_code_uses_stays(name):
    assert capabilities(optimized(with_live(USES[name]))) & set(USES) == {name}


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.2"])
@pytest.mark.parametrize(("wide", "narrow"), [("uint", "uint16_t"), ("float", "float16_t")])
def test_16_bit_storage_stays(env, wide, narrow):
    text = f"layout(binding = 0) buffer B {{ {wide} w; {narrow} n; }}; void main() {{ n = {narrow}(w); }}"
    after = optimized(glsl(uses("EXT_shader_16bit_storage") + text, env=env))
    assert capabilities(after) == {"Shader", "StorageBuffer16BitAccess"}


@pytest.mark.parametrize(
    ("name", "stage", "text"),
    [
        ("ClipDistance", "vert", "void main() { gl_ClipDistance[0] = 1; }"),
        (
            "GeometryPointSize",
            "geom",
            "layout(points) in; layout(points, max_vertices = 1) out; void main() { gl_PointSize = 2; }",
        ),
    ],
)
def test_uses_that_the_validator_misses_are_seen(name, stage, text):
    assert name in capabilities(optimized(glsl(text, stage)))


def test_a_capability_without_a_rule_stays():
    binary = spvasm("""OpCapability Shader
        OpCapability Float64
        OpCapability TransformFeedback
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main"
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %main = OpFunction %void None %function
        %start = OpLabel
        OpReturn
        OpFunctionEnd""")
    assert capabilities(optimized(binary)) == {"Shader", "TransformFeedback"}


def test_every_shader_that_breaks_a_rule_still_does_once_trimmed(subtests):
    for case in FEATURE_CASES:
        with subtests.test(case.rule):
            trimmed = optimized(case.module(1), passes=("trim-capabilities",))
            assert broken_rules(trimmed, custom_device(case.has, case.minor)) == [case.rule]
