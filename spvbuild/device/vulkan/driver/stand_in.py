"""The vertex shader that feeds a fragment shader: it converts float attributes to each input's type."""

from functools import cache

from spvbuild.device.vulkan.errors import Unsupported
from spvbuild.device.vulkan.program import Slot, varying_attribute
from spvbuild.toolchain.shaderc import compile_glsl

_INTEGER_RANGE = 8.0  # integers are mostly indices


@cache
def vertex_shader(varyings: tuple[Slot, ...]) -> bytes:
    lines = ["#version 450", "#extension GL_EXT_shader_explicit_arithmetic_types : require"]
    lines += (f"layout(location = {n}) in vec4 a{n};" for n in {0, *map(varying_attribute, varyings)})
    body = ["gl_Position = a0;"]
    for index, slot in enumerate(varyings):
        bits = slot.type.lstrip("abcdefghijklmnopqrstuvwxyz")
        type = f"{slot.type}_t" if slot.length == 1 else f"{slot.type[0]}{bits}vec{slot.length}"
        value = f"a{varying_attribute(slot)}.{'xyzw'[slot.component :][: slot.length]}"
        if not slot.type.startswith("float"):
            value = f"min(abs({value}), 0.99) * {_INTEGER_RANGE}"
        component = f", component = {slot.component}" if slot.component else ""
        lines.append(f"layout(location = {slot.location}{component}) out {type} v{index};")
        body.append(f"v{index} = {type}({value});")
    text = "\n".join([*lines, "void main() {", *body, "}"])
    compiled = compile_glsl(text.encode(), "inputs.vert", "vert", "vulkan1.0")
    if not compiled.output:
        raise Unsupported(f"no vertex shader can supply its inputs: {compiled.log.strip().splitlines()[0]}")
    return compiled.output
