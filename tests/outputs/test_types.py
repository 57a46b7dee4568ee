import pytest
from hypothesis import given
from hypothesis import strategies as st

from spvbuild._bundled.grammar import Op, StorageClass
from spvbuild.spirv.module import Module
from spvbuild.spirv.types import Types
from spvbuild.toolchain.optimizer import optimize
from support.shaders import glsl


def shared_type(text):
    types = Types(Module(glsl(text + "\nvoid main() {}")))
    return types, types.variables(StorageClass.Workgroup)[0].type


@pytest.mark.parametrize(
    ("declaration", "size"),
    [
        ("shared bool a[3];", 12),
        ("shared vec3 a[2];", 32),
        ("shared mat3 a;", 48),
        ("shared float a[2][5];", 40),
        ("struct S { float x; dvec2 y; float z; }; shared S a[2];", 96),
    ],
)
def test_workgroup_memory_follows_std430(declaration, size):
    types, type = shared_type(declaration)
    assert types.natural_layout(type).size == size


@pytest.mark.parametrize(
    ("length", "expected"),
    [
        ("N * 2 + 1", 13),
        ("-(M / 2)", 3),
        ("M < 0 ? N : 1", 6),
        ("gl_WorkGroupSize.x * gl_WorkGroupSize.y", 4),
        ("(ivec2(N, M) * 3).yx.y", 18),
        ("uint(M) >> 28", 15),
    ],
)
def test_lengths_use_specialization_defaults(length, expected):
    types, type = shared_type(
        "layout(local_size_x_id = 2, local_size_y = 4) in;"
        "layout(constant_id = 0) const int N = 6; layout(constant_id = 1) const int M = -7;"
        f"shared float a[{length}];"
    )
    assert types.length(type) == expected


expressions = st.recursive(
    st.sampled_from("AB"),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*&|^"), inner),
        st.builds("({} {})".format, inner, st.sampled_from(["/ 7", "/ -3", "<< 3", ">> 5"])),
        st.builds("({} {} {} ? {} : B)".format, inner, st.sampled_from(["<", ">=", "=="]), inner, inner),
        st.builds("({}{})".format, st.sampled_from("-~"), inner),
        st.builds("int(uint({}) % 11u)".format, inner),
    ),
    max_leaves=6,
)


@given(expressions, st.integers(-(2**31) + 1, 2**31 - 1), st.integers(-50, 50))
def test_evaluation_agrees_with_the_compilers_folding(expression, a, b):
    def length(first, second):
        types, type = shared_type(
            f"{first} const int A = {a}; {second} const int B = {b};"
            f"shared float x[(({expression} ^ ({expression} >> 16)) & 0xFFFF) + 1];"
        )
        return types.length(type), types[types[type].args[1]].op

    folded, op = length("", "")
    assert op == Op.Constant
    assert length("layout(constant_id = 0)", "layout(constant_id = 1)") == (folded, Op.SpecConstantOp)


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.3"])  # a built-in constant, then LocalSizeId
def test_workgroup_size(env):
    binary = glsl("layout(local_size_x_id = 5, local_size_y = 2) in; void main() {}", env=env)
    module = Module(optimize(binary, env, ["set-spec-const-default-value=5:64"]))
    types, entry = Types(module), module.entries()[0]
    assert types.workgroup_size(entry) == [64, 2, 1]
    assert types.workgroup_spec_ids(entry) == [5, None, None]


@pytest.mark.parametrize(
    ("type", "count"),
    [("vec4", 1), ("dvec2", 1), ("dvec3", 2), ("mat3", 3), ("dmat2x4", 4), ("float[3][2]", 6), ("S[2]", 6)],
)
def test_location_counts(type, count):
    text = f"struct S {{ mat2 m; int i; }}; layout(location = 0) out {type} v; void main() {{}}"
    types = Types(Module(glsl(text, "vert")))
    assert types.location_count(types.variables(StorageClass.Output)[0].type) == count
