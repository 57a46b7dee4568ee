"""A pass's work grows in step with the module. Lines of Python are counted, since times vary."""

import sys

import pytest

from spvbuild.passes import algebraic, eliminate_common_uniform, fuse_multiply_add
from spvbuild.spirv.module import Module
from support.rewriting import stock
from support.shaders import glsl

SHADER = """#extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(binding = 0) uniform U { vec4 u[4]; int k; int64_t wide; };
    layout(location = 0) in vec4 p; layout(location = 0) out vec4 o; invariant gl_Position;
    void main() { vec4 v = p, w = p, t[200]; %s gl_Position = v; o = w; }"""


def lines_run(own, binary):
    lines = 0

    def count(frame, event, argument):
        nonlocal lines
        lines += 1
        return count

    module, outer = Module(binary), sys.gettrace()
    sys.settrace(count)
    try:
        own.run(module, "")
    finally:
        sys.settrace(outer)
    return lines


@pytest.mark.parametrize(
    "statement",
    [
        "if (w.x > N) w += p;",
        "if (w.x > N) return; v = v * u[1] + p;",
        "t[N] = v; v += t[N] * p;",
        "switch (k + N) { case 1: v = v * u[1] + p; break; case 2: w.x = u[2].x; }",
        "for (int i = 0; i < k; i++) w = w * u[0] + v;",
        "w = vec4(w.yzw, w.x * p.x + N);",
    ],
)
def test_ten_times_the_code_is_ten_times_the_work(statement):
    small, large = (
        stock(
            glsl(SHADER % "".join(statement.replace("N", str(n)) for n in range(count)), "vert"),
            "ssa-rewrite",
        )
        for count in (12, 120)
    )
    for own in (algebraic, eliminate_common_uniform, fuse_multiply_add):
        own.run(Module(small), "")  # reads the rules that it needs
        assert lines_run(own, large) < 11 * lines_run(own, small), own.__name__
