"""Reduces the Vulkan registry, which takes 1.5 s to load, to what calling a driver needs."""

import json
import re
from pathlib import Path
from typing import Any

from vulkan_object import get_vulkan_object


def _field(vk: Any, field: Any) -> list[Any]:
    """A member or parameter: name, type, depth of pointers, array sizes, the field that holds its length."""
    sizes = [int(vk.constants[size].value if size in vk.constants else size) for size in field.fixedSizeArray]
    depth = field.fullType.count("*") or int(field.pointer)
    return [field.name, field.type, depth, sizes, field.length if depth else None]


def _version(version: Any) -> list[int] | None:
    return [int(part) for part in version.name.split("_")[-2:]] if version else None


def _device_structs(vk: Any, head: str) -> dict[str, Any]:
    """What can be chained to `head`, with the version and extensions of which a device needs one."""
    chained = (vk.structs[name] for name in vk.structs[head].extendedBy)
    return {s.name: [_version(s.version), s.extensions] for s in chained if not s.protect}


def _shader_extensions(vk: Any) -> list[str]:
    """The extensions that enable some SPIR-V capability or extension."""
    rules = [rule for entry in vk.spirv for rule in entry.enable]
    return sorted({name for r in rules for name in re.findall(r"VK_\w+", f"{r.extension} {r.requires}")})


def _table(vk: Any) -> dict[str, Any]:
    enums = {name: {field.name: field.value for field in enum.fields} for name, enum in vk.enums.items()}
    enums |= {name: {flag.name: flag.value for flag in mask.flags} for name, mask in vk.bitmasks.items()}
    scalars = dict.fromkeys(vk.enums, "int32_t")
    scalars |= {name: f"uint{kind.bitWidth}_t" for name, kind in (vk.bitmasks | vk.flags).items()}
    scalars |= {name: "void" if handle.dispatchable else "uint64_t" for name, handle in vk.handles.items()}
    return {
        "scalars": scalars,
        "enums": enums,
        "flags": {name: flags.bitmaskName for name, flags in vk.flags.items()},
        "structs": {
            name: [struct.sType, struct.union, [_field(vk, member) for member in struct.members]]
            for name, struct in vk.structs.items()
            # Window systems, video codecs and packed ray-tracing records are never passed.
            if not struct.protect
            and not struct.videoStdHeader
            and not any(member.bitFieldWidth for member in struct.members)
        },
        "commands": {
            name: [command.returnType, [_field(vk, parameter) for parameter in command.params]]
            for name, command in vk.commands.items()
            if not command.protect
        },
        "features": _device_structs(vk, "VkPhysicalDeviceFeatures2"),
        "properties": _device_structs(vk, "VkPhysicalDeviceProperties2"),
        "extensions": {name: e.depends for name, e in vk.extensions.items() if e.device and not e.protect},
        "shader_extensions": _shader_extensions(vk),
    }


def write_vulkan_structs(bundled: Path) -> None:
    table = _table(get_vulkan_object())
    (bundled / "vulkan_structs.json").write_text(json.dumps(table, separators=(",", ":")), encoding="utf-8")
