import contextlib
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spvbuild._bundled.grammar import Op
from spvbuild.errors import ShaderError
from spvbuild.spirv.binary import decode_string, encode_string, native_order, string_end
from spvbuild.spirv.module import Module
from spvbuild.spirv.operands import used_ids
from support.shaders import glsl

SOURCE = """
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(binding = 0) buffer B { int n; float x; };
layout(binding = 1) uniform sampler2D image;
float twice(float v) { return v * 2.0; }
void main() {
    switch (n) { case 70000: x = twice(x); break; default: x = textureLodOffset(image, vec2(x), 1.0, ivec2(1)).x; }
}
"""


@pytest.mark.parametrize("debug", [False, True])
def test_untouched_module_round_trips(debug):
    binary = glsl(SOURCE, debug=debug)
    module = Module(binary)
    assert module.encode() == binary
    opcodes = module.code_opcodes()
    assert len(module.functions) == 2
    assert module.encode() == binary
    assert module.code_opcodes() == opcodes


def test_other_byte_order_is_swapped():
    binary = glsl(SOURCE)
    words = array("I", binary)
    words.byteswap()
    assert native_order(words.tobytes()) == binary


def test_literals_are_not_taken_for_ids():
    module = Module(glsl(SOURCE))
    defined = {inst.id for inst in (*module.preamble(), *module.code())} - {0}
    for inst in (*module.preamble(), *module.code()):
        assert set(used_ids(inst, module)) <= defined, inst
    sample = next(inst for inst in module.code() if inst.op == Op.ImageSampleExplicitLod)
    assert used_ids(sample, module) == [*sample.args[:2], *sample.args[3:]]


@given(st.text(st.characters(exclude_characters="\0", codec="utf-8")))
def test_strings_round_trip(text):
    words = [7, *encode_string(text), 9]
    assert decode_string(words, 1) == text
    assert string_end(words, 1) == len(words) - 1


@given(st.data())
def test_damaged_module_is_refused_or_kept_as_it_is(data):
    words = array("I", glsl(SOURCE))
    for _ in range(data.draw(st.integers(1, 4))):
        words[data.draw(st.integers(5, len(words) - 1))] = data.draw(st.integers(0, 2**19))
    with contextlib.suppress(ShaderError):
        module = Module(words.tobytes())
        assert all(function.head for function in module.functions)
        assert module.encode() == words.tobytes()
