"""Modules for tests, made in the test's own process."""

from spvbuild.toolchain.assembler import assemble
from spvbuild.toolchain.shaderc import compile_glsl
from spvbuild.toolchain.validator import validate


def glsl(text, stage="comp", env="vulkan1.1", debug=False, includes=None, **defines):
    """Compiles GLSL; `#version 460` is added where the text has no version."""
    if "#version" not in text:
        text = "#version 460\n" + text
    pairs = [(name, str(value)) for name, value in defines.items()]
    resolve = includes and (lambda name, *_: (name, includes[name].encode()))
    compiled = compile_glsl(
        text.encode(), f"test.{stage}", stage, env, defines=pairs, debug=debug, resolve=resolve
    )
    assert compiled.output, compiled.log
    return compiled.output


def spvasm(text, env="vulkan1.1"):
    binary = assemble(text, env)
    validate(binary, env)
    return binary
