"""Lets an SConstruct say `Environment(tools=["default", "spirv"])`."""

from spvbuild.scons import exists, generate

__all__ = ["exists", "generate"]
