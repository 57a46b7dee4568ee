"""Vulkan's types as ctypes, made on demand from the bundled table, and their values to and from Python's.

A struct is written as a dict and an array as a list, whose count is filled in. An enumerant is written
without the prefix that its type implies, and flags as several such names: {"usage": "SAMPLED STORAGE"}.
"""

import ctypes
import json
import os
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from spvbuild.locations import BUNDLED

with open(os.path.join(BUNDLED, "vulkan_structs.json"), "rb") as _file:
    TABLE: dict[str, Any] = json.load(_file)

_BASE_TYPES: dict[str, Any] = {
    **{
        f"{kind}{bits}_t": getattr(ctypes, f"c_{kind}{bits}")
        for kind in ("int", "uint")
        for bits in (8, 16, 32, 64)
    },
    **{name: getattr(ctypes, f"c_{name}") for name in ("char", "int", "float", "double", "size_t")},
    "void": ctypes.c_void_p,
    "VkBool32": ctypes.c_uint32,
    "VkDeviceSize": ctypes.c_uint64,
    "VkDeviceAddress": ctypes.c_uint64,
}


class Field(NamedTuple):
    name: str
    type: str
    pointers: int
    sizes: list[int]
    length: str | None

    @property
    def ctype(self) -> Any:
        if self.pointers:
            return ctypes.c_void_p
        result = ctype_of(self.type)
        for size in reversed(self.sizes):
            result = result * size
        return result


@cache
def members(struct: str) -> dict[str, Field]:
    return {member[0]: Field(*member) for member in TABLE["structs"][struct][2]}


@cache
def ctype_of(name: str) -> Any:
    if name not in TABLE["structs"]:
        return _BASE_TYPES[TABLE["scalars"].get(name, name)]
    base = ctypes.Union if TABLE["structs"][name][1] else ctypes.Structure
    return type(name, (base,), {"_fields_": [(field.name, field.ctype) for field in members(name).values()]})


def _enumerants(type: str) -> dict[str, int]:
    enumerants: dict[str, int] = TABLE["enums"].get(TABLE["flags"].get(type, type), {})
    return enumerants


@cache
def constant(type: str, names: str) -> int:
    enumerants = _enumerants(type)
    value = 0
    for name in names.split():
        pattern = re.compile(rf"(VK\w*_)?{name}(_BIT)?(_KHR|_EXT)?")
        value |= enumerants[min(filter(pattern.fullmatch, enumerants), key=len)]
    return value


def name_of(type: str, value: int) -> str:
    return next((name for name, number in _enumerants(type).items() if number == value), str(value))


def to_native(field: Field, value: Any, keep: list[Any]) -> Any:
    """Whatever the result points to is put in `keep`, which must outlive it."""
    if field.sizes:
        return field.ctype(*value)
    if not field.pointers:
        if isinstance(value, dict):
            keep.append(make(field.type, **value))
            return keep[-1]
        return constant(field.type, value) if isinstance(value, str) else value
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str | bytes):
        value = ctypes.create_string_buffer(value.encode() if isinstance(value, str) else value)
    elif isinstance(value, dict | list):
        element = field._replace(pointers=field.pointers - 1)
        items = [to_native(element, item, keep) for item in ([value] if isinstance(value, dict) else value)]
        value = (element.ctype * len(items))(*items)
    keep.append(value)
    return ctypes.addressof(value)


def make(struct: str, **values: Any) -> Any:
    result = ctype_of(struct)()
    result.keep = []
    if structure_type := TABLE["structs"][struct][0]:
        result.sType = TABLE["enums"]["VkStructureType"][structure_type]
    fields = members(struct)
    for name, value in values.items():
        field = fields[name]
        setattr(result, name, to_native(field, value, result.keep))
        if field.length in fields and isinstance(value, list):
            setattr(result, field.length, len(value))
    return result


def chain(structs: Iterable[Any]) -> Any:
    """Links structs through pNext, and returns the first."""
    following = None
    for struct in reversed(list(structs)):
        if following is not None:
            struct.pNext = ctypes.addressof(following)
            struct.keep.append(following)
        following = struct
    return following


def to_json(type: str, value: Any) -> Any:
    """As Vulkan Profiles spell it. Members that are pointers are left out."""
    if isinstance(value, ctypes.Array):
        return [to_json(type, item) for item in value]
    if type in TABLE["structs"]:
        fields = (field for field in members(type).values() if not field.pointers and field.name != "sType")
        return {field.name: to_json(field.type, getattr(value, field.name)) for field in fields}
    if type in TABLE["flags"]:
        return [name for name, bit in _enumerants(type).items() if bit.bit_count() == 1 and value & bit]
    if type in TABLE["enums"]:
        return name_of(type, value)
    if type == "char":
        return value.decode("utf-8", "replace")
    return bool(value) if type == "VkBool32" else value
