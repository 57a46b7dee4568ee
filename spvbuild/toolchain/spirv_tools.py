"""The types and contexts that SPIRV-Tools' validator, assembler and optimizer share."""

import ctypes
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from typing import Any

from spvbuild.toolchain.libraries import declare, load

LIBRARY = load("tools")


class Position(ctypes.Structure):
    _fields_ = (("line", c_size_t), ("column", c_size_t), ("index", c_size_t))


class NativeDiagnostic(ctypes.Structure):
    _fields_ = (("position", Position), ("message", c_char_p), ("is_text", c_bool))


class Buffer(ctypes.Structure):
    """Both spv_binary_t, which counts words, and spv_text_t, which counts bytes."""

    _fields_ = (("data", c_void_p), ("count", c_size_t))


_parse_env = declare(LIBRARY, "spvParseTargetEnv", c_bool, c_char_p, POINTER(c_int))
_create_context = declare(LIBRARY, "spvContextCreate", c_void_p, c_int)
_destroy_binary = declare(LIBRARY, "spvBinaryDestroy", None, c_void_p)
_destroy_diagnostic = declare(LIBRARY, "spvDiagnosticDestroy", None, c_void_p)


@cache
def native_env(env: str) -> int:
    value = c_int()
    if not _parse_env(env.encode(), byref(value)):
        raise ValueError(f"unknown environment {env}")
    return value.value


@cache
def context(env: str) -> int:
    return int(_create_context(native_env(env)))


def take_binary(pointer: Any) -> bytes:
    binary = ctypes.string_at(pointer.contents.data, 4 * pointer.contents.count)
    _destroy_binary(pointer)
    return binary


def take_diagnostic(pointer: Any) -> tuple[str, int]:
    """The message, and its line where the input was text."""
    if not pointer:
        return "SPIRV-Tools gave no reason", 0
    found = pointer.contents.message.decode("utf-8", "replace").strip(), pointer.contents.position.line + 1
    _destroy_diagnostic(pointer)
    return found
