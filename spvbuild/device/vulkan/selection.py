"""Chooses one of a machine's devices."""

from typing import Any

from spvbuild.device.vulkan.errors import NoDriver

_PREFERRED_TYPES = ("DISCRETE_GPU", "INTEGRATED_GPU", "VIRTUAL_GPU", "CPU")


def choose_device(selector: str, devices: list[dict[str, Any]]) -> int:
    """The index among `devices`, which are VkPhysicalDeviceProperties."""
    names = [device["deviceName"] for device in devices]
    if not selector:
        types = [device["deviceType"].removeprefix("VK_PHYSICAL_DEVICE_TYPE_") for device in devices]
        return next((types.index(preferred) for preferred in _PREFERRED_TYPES if preferred in types), 0)
    if selector in map(str, range(len(names))):
        return int(selector)
    # One digit is always an index: as part of a name it would match by accident.
    is_index = len(selector) == 1 and selector.isdigit()
    matches = [name for name in names if selector.casefold() in name.casefold() and not is_index]
    if selector in names or len(set(matches)) == 1:
        return names.index(selector if selector in names else matches[0])
    problem = "several local devices match" if matches else "no local device matches"
    listing = ", ".join(f"{index}: {name}" for index, name in enumerate(names))
    raise NoDriver(f"{problem} '{selector}'; choose from {listing}")
