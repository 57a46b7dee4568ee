"""SPIR-V to and from assembly text."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint32, c_void_p

from spvbuild.errors import ShaderError
from spvbuild.toolchain.libraries import declare
from spvbuild.toolchain.spirv_tools import (
    LIBRARY,
    Buffer,
    NativeDiagnostic,
    context,
    take_binary,
    take_diagnostic,
)

_SIGNATURE = (c_int, c_void_p, c_char_p, c_size_t, c_uint32, c_void_p, c_void_p)
_to_binary = declare(LIBRARY, "spvTextToBinaryWithOptions", *_SIGNATURE)
_to_text = declare(LIBRARY, "spvBinaryToText", *_SIGNATURE)
_destroy_text = declare(LIBRARY, "spvTextDestroy", None, c_void_p)
_PRESERVE_NUMERIC_IDS = 2
_INDENT, _NO_HEADER, _FRIENDLY_NAMES = 8, 32, 64


class AssemblyError(ShaderError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def assemble(text: str, env: str, *, keep_ids: bool = False) -> bytes:
    data = text.encode()
    binary, diagnostic = POINTER(Buffer)(), POINTER(NativeDiagnostic)()
    options = _PRESERVE_NUMERIC_IDS if keep_ids else 0
    if _to_binary(context(env), data, len(data), options, byref(binary), byref(diagnostic)):
        raise AssemblyError(*take_diagnostic(diagnostic))
    return take_binary(binary)


def disassemble(binary: bytes, *, friendly_names: bool = True) -> str:
    text, diagnostic = POINTER(Buffer)(), POINTER(NativeDiagnostic)()
    options = _INDENT | _NO_HEADER | (_FRIENDLY_NAMES if friendly_names else 0)
    if _to_text(context("vulkan1.4"), binary, len(binary) // 4, options, byref(text), byref(diagnostic)):
        raise ShaderError(take_diagnostic(diagnostic)[0])
    result = ctypes.string_at(text.contents.data, text.contents.count).decode("utf-8", "replace")
    _destroy_text(text)
    return result
