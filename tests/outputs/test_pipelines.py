import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spvbuild.outputs import interfaces
from spvbuild.outputs.pipelines import check_pipeline
from support.built import built
from support.shaders import glsl

MODES = {
    "tesc": "layout(vertices = 3) out;",
    "tese": "layout(triangles) in;",
    "geom": "layout(triangles) in; layout(points, max_vertices = 1) out;",
    "mesh": "layout(triangles, max_vertices = 3, max_primitives = 1) out;",
}
EXTENSIONS = {
    "mesh": ["mesh_shader"],
    "frag": ["mesh_shader", "fragment_shader_barycentric", "nonuniform_qualifier"],
}


def stage(name, declarations, *variants):
    """`@0` stands for `layout(location = 0)`, and `$0` for `layout(binding = 0)`."""
    for n in range(4):
        declarations = declarations.replace(f"@{n}", f"layout(location = {n})")
        declarations = declarations.replace(f"${n}", f"layout(binding = {n})")
    text = "".join(f"#extension GL_EXT_{extension} : enable\n" for extension in EXTENSIONS.get(name, ()))
    text += f"{MODES.get(name, '')}\n{declarations}\nvoid main() {{}}"
    return [
        built(glsl(text, name, "vulkan1.2", **each), f"a.{name}", defines=each) for each in variants or [{}]
    ]


def severities(**stages):
    return [each.severity for each in check_pipeline("p", [stage(*item) for item in stages.items()])]


OK, ERROR, WARNING = [], ["error"], ["warning"]
PUSH = "layout(push_constant) uniform P"


@pytest.mark.parametrize(
    ("vert", "frag", "expected"),
    [
        ("@0 out vec3 a; @1 out vec2 unread;", "@0 flat in mediump vec3 b;", OK),
        ("@0 out vec3 a;", "@1 in vec3 a;", ERROR),
        ("@0 out vec3 a;", "@0 in vec4 a;", ERROR),
        ("@0 out vec4 a;", "@0 in vec3 a;", WARNING),
        ("@0 out ivec4 a;", "@0 in vec3 a;", ERROR),
        ("@0 out int a;", "@0 flat in uint a;", ERROR),
        ("@0 out vec2 a[2];", "@0 in vec2 a[3];", ERROR),
        ("@0 out mat2 a;", "@1 in vec2 a;", ERROR),
        (
            "layout(location = 0, component = 2) out vec2 a;",
            "layout(location = 0, component = 2) in vec2 a;",
            OK,
        ),
        ("layout(location = 0, component = 2) out vec2 a;", "@0 in vec2 a;", ERROR),
        ("@1 out B { mat2 m; vec2 v; } b;", "in B { @1 mat2 m; @3 vec2 v; };", OK),
        ("@0 out B { vec2 u; vec2 v; } b;", "@0 in B { vec2 u; vec3 v; } b;", ERROR),
        ("@0 out B { vec2 u; } b;", "@0 in vec2 u;", WARNING),
        ("@0 out vec3 a;", "@0 pervertexEXT in vec3 a[];", OK),
        ("$0 uniform sampler2D t;", "$1 uniform U { int i; };", OK),
        ("$0 uniform sampler2D t;", "$0 uniform U { int i; };", ERROR),
        ("$0 uniform sampler2D t;", "$0 uniform texture2D t; $0 uniform sampler s;", OK),
        ("$0 uniform sampler s;", "$0 uniform texture2D t;", ERROR),
        ("$0 uniform sampler2D t;", "$0 uniform samplerCube t;", ERROR),
        ("$0 uniform sampler2D t[2];", "$0 uniform sampler2D t[3];", ERROR),
        ("$0 uniform sampler2D t[2];", "$0 uniform samplerCube t[]; int n; void f() { t[n]; }", OK),
        ("$0 uniform U { mat4 m; };", "$0 uniform V { mat4 m; vec4 more; };", OK),
        ("$0 uniform U { mat4 m; vec4 c; };", "$0 uniform U { vec4 c; };", ERROR),
        ("$0 uniform U { mat4 m; };", "$0 uniform U { layout(row_major) mat4 m; };", ERROR),
        ("$0 uniform U { mat4 a, b; };", "$0 uniform U { mat4 b, a; };", WARNING),
        ("$0 buffer U { float a[]; };", "$0 buffer U { float a[4]; };", OK),
        ("$0 buffer U { float a[]; };", "layout(binding = 0, std140) buffer U { float a[]; };", ERROR),
        (
            "struct S { int x; }; $0 buffer U { S s[2]; };",
            "struct S { float x; }; $0 buffer U { S s[2]; };",
            ERROR,
        ),
        (PUSH + "{ mat4 m; };", PUSH + "{ layout(offset = 64) vec4 c; };", OK),
        (PUSH + "{ mat4 m; };", PUSH + "{ layout(offset = 48) vec4 c; };", ERROR),
    ],
)
def test_vertex_to_fragment(vert, frag, expected):
    assert severities(vert=vert, frag=frag) == expected


def test_per_vertex_arrays_and_patches():
    stages = {
        "vert": "@0 out vec3 v[2];",
        "tesc": "@0 in vec3 v[][2]; @0 out vec2 c[]; @1 patch out float p[2]; @3 patch out B { int i; } b;",
        "tese": "@0 in vec2 c[]; @1 patch in float p[2]; @3 patch in B { int i; } b; @0 out vec4 e;",
        "geom": "@0 in vec4 e[]; @2 out float g;",
        "frag": "@2 in float g;",
    }
    assert severities(**stages) == severities(**dict(reversed(stages.items()))) == OK
    assert severities(**stages | {"tese": "@0 patch in vec2 c; @0 out vec4 e;"}) == ERROR
    assert severities(**stages | {"frag": "@0 in vec4 e;"}) == ERROR


def test_mesh_outputs():
    mesh = "@0 out vec3 n[]; @1 perprimitiveEXT out vec4 c[];"
    assert severities(mesh=mesh, frag="@0 in vec3 n; @1 perprimitiveEXT in vec4 c;") == OK
    assert severities(mesh=mesh, frag="@1 in vec4 c;") == ERROR


def test_bindings_are_compared_past_the_next_stage():
    assert severities(vert="$0 uniform sampler2D t;", geom="", frag="$0 uniform sampler s[2];") == ERROR


def test_one_source_may_hold_several_stages():
    both = stage("frag", "@0 in vec2 a;") + stage("vert", "@0 out int a;")
    (diagnostic,) = check_pipeline("p", [[shader._replace(source="a.slang") for shader in both]])
    assert "the frag stage has input float32x2" in diagnostic.message


def test_stages_that_make_no_pipeline():
    assert severities(vert="", tesc="", frag="") == severities(vert="", mesh="") == ERROR


def test_a_stage_that_failed_to_build_causes_no_false_mismatch():
    assert check_pipeline("p", [stage("vert", ""), [], stage("frag", "@0 in vec3 from_geometry;")]) == []


def test_the_message_names_both_files_and_variants():
    vert = stage("vert", "#ifdef FOG\n@1 out vec2 fog;\n#endif", {"FOG": 1}, {})
    inputs = "#if defined(FOG) || Q == 2\n@1 in vec2 fog;\n#endif"
    frag = stage("frag", inputs, {"Q": 1}, {"Q": 1, "FOG": 1}, {"Q": 2}, {"Q": 2, "FOG": 1})
    (diagnostic,) = check_pipeline("lit", [vert, frag])
    assert diagnostic.format().splitlines()[0] == (
        "a.frag: error: pipeline 'lit', location 1: the frag stage (Q=2, no FOG) has input float32x2 'fog',"
        " but a.vert (no FOG) has no output that starts there"
    )


def test_defines_that_never_agree_do_not_silence_the_check():
    vert, frag = stage("vert", "", {"STAGE": 0}), stage("frag", "@0 in vec2 a;", {"STAGE": 1})
    assert [each.severity for each in check_pipeline("p", [vert, frag])] == ERROR
    (warning,) = check_pipeline("p", [stage("vert", "", {"STAGE": 0}, {"STAGE": 2}), frag])
    assert "not compared" in warning.message


@given(st.lists(st.sampled_from(["int", "uint"]), min_size=8, max_size=8))
def test_agrees_with_trying_every_pair(types):
    def variants(name, text, own_axis, chosen):
        axes = [{"S": s, own_axis: own} for s in "01" for own in "01"]
        return [
            built(stage(name, text.format(type))[0].load(), f"a.{name}", defines=defines)
            for defines, type in zip(axes, chosen, strict=True)
        ]

    vert = variants("vert", "@0 out {} a;", "V", types[:4])
    frag = variants("frag", "@0 flat in {} a;", "F", types[4:])
    pairs = itertools.product(zip(vert, types[:4], strict=True), zip(frag, types[4:], strict=True))
    expected = any(a != b for (v, a), (f, b) in pairs if v.defines["S"] == f.defines["S"])
    assert bool(check_pipeline("p", [vert, frag])) == expected


def test_thousands_of_variants_need_few_comparisons(monkeypatch):
    calls, real = [], interfaces.match_varying
    monkeypatch.setattr(interfaces, "match_varying", lambda *pair: calls.append(pair) or real(*pair))
    (vert,), (frag,) = stage("vert", "@0 out vec2 a;"), stage("frag", "@0 in vec2 a;")
    stages = [
        [shader._replace(path=str(n), defines={shader.stage: str(n), "S": str(n % 7)}) for n in range(3000)]
        for shader in (vert, frag)
    ]
    assert check_pipeline("p", stages) == []
    assert len(calls) == 1
