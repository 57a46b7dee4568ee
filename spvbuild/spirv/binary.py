"""A module as words: header, byte order and strings."""

import sys
from array import array
from collections.abc import Sequence

from spvbuild.errors import ShaderError

MAGIC = 0x07230203
HEADER_WORDS = 5
_NATIVE_MAGIC = MAGIC.to_bytes(4, sys.byteorder)


def native_order(binary: bytes) -> bytes:
    """Checks the header, and swaps a module of the other byte order, which SPIRV-Tools rejects."""
    if binary[:4] not in (_NATIVE_MAGIC, _NATIVE_MAGIC[::-1]):
        raise ShaderError("not a SPIR-V module: it does not start with the magic number")
    if len(binary) % 4 or len(binary) < 4 * HEADER_WORDS:
        raise ShaderError(f"the SPIR-V module is cut short, at {len(binary)} bytes")
    if binary[:4] == _NATIVE_MAGIC:
        return binary
    words = array("I", binary)
    words.byteswap()
    return words.tobytes()


def version_of(binary: bytes) -> tuple[int, int]:
    word = int.from_bytes(binary[4:8], sys.byteorder)
    return word >> 16 & 0xFF, word >> 8 & 0xFF


def encode_string(text: str) -> list[int]:
    data = text.encode("utf-8", "surrogateescape")
    return array("I", data + b"\0" * (4 - len(data) % 4)).tolist()


def decode_string(words: Sequence[int], start: int = 0) -> str:
    return array("I", words[start:]).tobytes().partition(b"\0")[0].decode("utf-8", "replace")


def string_end(words: Sequence[int], start: int) -> int:
    """The index just past the string that begins at `start`."""
    end = start
    while end < len(words) and words[end] >> 24:
        end += 1
    return end + 1
