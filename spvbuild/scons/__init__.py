"""The SCons tool: `Environment(tools=["default", spvbuild.scons.generate])`."""

from typing import Any

from spvbuild.scons.methods import spirv_optimize, spirv_shaders

__all__ = ["exists", "generate"]


def generate(env: Any, **variables: Any) -> None:
    env.SetDefault(**variables)
    env.AddMethod(spirv_optimize, "SpirvOptimize")
    env.AddMethod(spirv_shaders, "SpirvShaders")


def exists(_env: Any) -> bool:
    return True
