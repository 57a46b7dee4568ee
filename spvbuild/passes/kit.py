"""The names that a user's Python pass imports. docs/custom-passes.md describes them."""

from spvbuild._bundled.grammar import BuiltIn, Capability, Decoration, ExecutionMode, Glsl, Op, StorageClass
from spvbuild.errors import ShaderError
from spvbuild.spirv.annotations import Decorations, names
from spvbuild.spirv.declarations import Declarations, require_capability, require_extension
from spvbuild.spirv.editing import Editor
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module

__all__ = [
    "BuiltIn",
    "Capability",
    "Declarations",
    "Decoration",
    "Decorations",
    "Editor",
    "ExecutionMode",
    "Glsl",
    "Inst",
    "Module",
    "Op",
    "ShaderError",
    "StorageClass",
    "names",
    "require_capability",
    "require_extension",
]
