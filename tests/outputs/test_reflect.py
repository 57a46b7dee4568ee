import json

import pytest

from spvbuild.errors import ShaderError
from spvbuild.spirv.module import Module
from spvbuild.spirv.reflect import interface_digest, reflect
from spvbuild.toolchain.assembler import assemble
from spvbuild.toolchain.optimizer import optimize
from support.shaders import glsl

LIT = """
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
layout(constant_id = 3) const int COUNT = 4;
layout(constant_id = 1) const float GAIN = -0.5;
layout(constant_id = 2) const bool FOG = true;
struct Light { vec3 position; float radius; };
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; float weight; };
layout(set = 1, binding = 2) uniform Scene {
    float time; layout(row_major) mat2x3 m; Light lights[COUNT];
} scene;
layout(set = 0, binding = 1, std430) readonly buffer Floats { uint n; float data[]; } floats;
layout(set = 0, binding = 1, std430) readonly buffer Ints { ivec4 data[]; } ints;
layout(set = 0, binding = 0) uniform sampler2DArrayShadow shadows[2][3];
layout(set = 2, binding = 0) uniform texture2D bindless[];
layout(push_constant) uniform Push { layout(offset = 16) Node head; vec2 scale; } push;
layout(location = 1, component = 2) flat in ivec2 cell;
layout(location = 2) in Surface { vec3 normal; mat2 frame; vec2 uv; } surface;
layout(location = 0) out vec4 colour;
uniform layout(set = 2, binding = 1) sampler linear;
void main() {
    colour = vec4(scene.lights[1].radius + floats.data[0] + ints.data[0].x + push.head.next.weight);
    colour += texture(sampler2D(bindless[cell.x], linear), surface.uv) + gl_FragCoord * GAIN;
    if (FOG) colour *= texture(shadows[0][1], colour);
}
"""


def reflected(text, stage="frag", env="vulkan1.2"):
    return reflect(Module(glsl(text, stage, env)))


def fields(items, *keys):
    return [tuple(item.get(key) for key in keys) for item in items]


def test_bindings_and_block_layouts():
    bindings = reflected(LIT)["bindings"]
    assert fields(bindings, "name", "set", "binding", "descriptor_type", "count", "readonly") == [
        ("shadows", 0, 0, "combined_image_sampler", 6, None),
        ("floats", 0, 1, "storage_buffer", 1, True),
        ("ints", 0, 1, "storage_buffer", 1, True),
        ("scene", 1, 2, "uniform_buffer", 1, None),
        ("bindless", 2, 0, "sampled_image", 0, None),
        ("linear", 2, 1, "sampler", 1, None),
    ]
    assert fields([bindings[0]["image"]], "dim", "arrayed", "depth") == [("2D", True, True)]
    scene = bindings[3]
    assert (scene["type_name"], scene["size"], bindings[1]["size"]) == ("Scene", 128, 4)
    assert fields(scene["members"], "name", "offset", "size", "row_major", "array", "array_spec_ids") == [
        ("time", 0, 4, None, None, None),
        ("m", 16, 48, True, None, None),
        ("lights", 64, 64, None, [4], [3]),
    ]
    assert fields(scene["members"][2]["members"], "name", "offset") == [("position", 0), ("radius", 12)]


def test_push_constants_follow_a_buffer_that_points_to_itself():
    reflection = reflected(LIT)
    assert fields(reflection["push_constants"], "name", "offset", "size") == [("push", 16, 16)]
    assert reflection["push_constants"][0]["members"][0]["buffer_reference"] == 0
    (node,) = reflection["buffer_references"]
    assert fields(node["members"], "name", "buffer_reference") == [("next", 0), ("weight", None)]


def test_constants_inputs_and_outputs():
    reflection = reflected(LIT)
    assert fields(reflection["specialization_constants"], "id", "name", "type", "default") == [
        (1, "GAIN", "float32", -0.5),
        (2, "FOG", "bool", True),
        (3, "COUNT", "int32", 4),
    ]
    (entry,) = reflection["entry_points"]
    assert fields(entry["inputs"], "name", "location", "component", "locations", "flat") == [
        ("cell", 1, 2, 1, True),
        ("surface", 2, 0, 4, None),
    ]
    assert fields(entry["inputs"][1]["members"], "location") == [(2,), (3,), (5,)]
    assert fields(entry["outputs"], "name", "type", "vector") == [("colour", "float32", 4)]
    assert entry["builtin_inputs"] == ["FragCoord"]


@pytest.mark.parametrize(
    ("declaration", "env", "expected"),
    [
        (") buffer B { int i; } r", "vulkan1.0", "storage_buffer"),  # Uniform with BufferBlock
        (", r32f) uniform image2D r", "vulkan1.1", "storage_image"),
        (", r32f) uniform imageBuffer r", "vulkan1.1", "storage_texel_buffer"),
        (") uniform samplerBuffer r", "vulkan1.1", "uniform_texel_buffer"),
        (", input_attachment_index = 1) uniform subpassInput r", "vulkan1.1", "input_attachment"),
        (") uniform accelerationStructureEXT r", "vulkan1.2", "acceleration_structure"),
    ],
)
def test_descriptor_types(declaration, env, expected):
    text = f"#extension GL_EXT_ray_query : enable\nlayout(binding = 0{declaration}; void main() {{}}"
    assert reflected(text, env=env)["bindings"][0]["descriptor_type"] == expected


def after(*passes):
    named = glsl(LIT, "frag", "vulkan1.2")
    return Module(optimize(named, "vulkan1.2", [*passes, "strip-debug", "compact-ids"])), Module(named)


def test_names_survive_stripping_and_renumbering():
    shipped, named = after("ssa-rewrite", "eliminate-dead-code-aggressive")
    assert reflect(shipped)["bindings"][0]["name"] == ""
    assert reflect(shipped, named) == reflect(named)
    assert interface_digest(reflect(shipped)) == interface_digest(reflect(named))


def test_the_layout_is_the_shipped_modules_when_a_pass_changes_it():
    bindings = reflect(*after("switch-descriptorset=1:5", "eliminate-dead-members"))["bindings"]
    assert fields(bindings[-1:], "name", "set") == [("scene", 5)]
    assert fields(bindings[-1]["members"], "name", "offset") == [("lights", 64)]


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("radius", "reach", True),
        ("gl_FragCoord * GAIN", "GAIN", True),
        ("GAIN = -0.5", "GAIN = 2.0", True),
        ("set = 1, binding = 2", "set = 1, binding = 3", False),
        ("shadows[2][3]", "shadows[2][4]", False),
        ("float time;", "vec2 time;", False),
        ("offset = 16", "offset = 32", False),
    ],
)
def test_interface_digest(old, new, same):
    assert (interface_digest(reflected(LIT)) == interface_digest(reflected(LIT.replace(old, new)))) == same


def test_an_infinite_default_is_valid_json():
    reflection = reflected("layout(constant_id = 0) const float FAR = 1.0 / 0.0; void main() {}")
    assert '"default": "inf"' in json.dumps(reflection, allow_nan=False)


def test_an_exponential_struct_is_refused():
    depth = 30
    layouts = "".join(
        f"OpMemberDecorate %s{n} 0 Offset 0\nOpMemberDecorate %s{n} 1 Offset {4 << n - 1}\n"
        for n in range(1, depth)
    )
    structs = "".join(f"%s{n} = OpTypeStruct %s{n - 1} %s{n - 1}\n" for n in range(1, depth))
    text = f"{layouts}%s0 = OpTypeFloat 32\n{structs}%p = OpTypePointer PushConstant %s{depth - 1}\n"
    with pytest.raises(ShaderError, match="struct members"):
        reflect(Module(assemble(text + "%v = OpVariable %p PushConstant", "vulkan1.1")))
