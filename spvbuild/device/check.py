"""Compares a module's needs with a device. No module is parsed here."""

from collections.abc import Iterator
from typing import Any

from spvbuild.device.limits import LIMITS
from spvbuild.device.model import DESCRIPTOR_INDEXING, Device
from spvbuild.diagnostics import Diagnostic

Needs = dict[str, Any]

# A feature in the needs is also met by any of these.
ALTERNATIVES = {
    "VK_KHR_relaxed_block_layout": ("VK_VERSION_1_1", "scalarBlockLayout"),
    "uniformBufferStandardLayout": ("scalarBlockLayout",),
    "shaderStorageImageReadWithoutFormat": ("VK_VERSION_1_3", "VK_KHR_format_feature_flags2"),
    "shaderStorageImageWriteWithoutFormat": ("VK_VERSION_1_3", "VK_KHR_format_feature_flags2"),
    **{
        f"{name}=VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY": (
            f"{name}=VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL",
        )
        for name in ("denormBehaviorIndependence", "roundingModeIndependence")
    },
}
_BINDLESS_CAPABILITIES = ("RuntimeDescriptorArray", "ShaderNonUniform")


def newest_spirv(device: Device) -> tuple[str, str]:
    """The newest SPIR-V version that it accepts, and the `env` that makes it."""
    minor = device.version[1]
    if minor == 1 and "VK_KHR_spirv_1_4" in device.has:
        return "1.4", "vulkan1.1spv1.4"
    return ("1.0", "1.3", "1.5", "1.6")[min(minor, 3)], f"vulkan1.{min(minor, 4)}"


def check(needs: Needs, device: Device) -> list[Diagnostic]:
    """One error for each thing that the device lacks."""
    has = device.has
    features = [
        name
        for name in needs.get("features", ())
        if name not in has and has.isdisjoint(ALTERNATIVES.get(name, ()))
    ]
    capabilities = [name for name, any_of in needs.get("capabilities", {}).items() if has.isdisjoint(any_of)]
    extensions = [name for name, any_of in needs.get("extensions", {}).items() if has.isdisjoint(any_of)]
    limits = list(_exceeded_limits(needs, device))
    too_new = needs["spirv"] > newest_spirv(device)[0]
    if not (too_new or features or capabilities or extensions or limits):
        return []

    from spvbuild.device.findings import Findings

    findings = Findings(needs, device)
    return [
        *([findings.spirv_version(*newest_spirv(device))] if too_new else []),
        *findings.missing(features, capabilities, extensions),
        *(findings.limit(*limit) for limit in limits),
    ]


def _exceeded_limits(needs: Needs, device: Device) -> Iterator[tuple[str, str]]:
    """(the need, the device's limit that it exceeds)."""
    for name, value in needs.get("limits", {}).items():
        allowed = device.limits.get(name)
        if allowed is None or not _exceeds(name, value, allowed):
            continue
        # Descriptor indexing came with far more storage resources, and the validation layer drops this limit.
        if name == "maxFragmentCombinedOutputResources" and not device.has.isdisjoint(
            ("VK_VERSION_1_2", *DESCRIPTOR_INDEXING)
        ):
            continue
        bindless = LIMITS[name].bindless
        capabilities = needs.get("capabilities", ())
        if bindless in device.limits and any(each in capabilities for each in _BINDLESS_CAPABILITIES):
            if _exceeds(name, value, device.limits[bindless]):
                yield name, bindless if _exceeds(name, device.limits[bindless], allowed) else name
        else:
            yield name, name


def _exceeds(name: str, value: Any, allowed: Any) -> bool:
    if isinstance(value, list):
        return any(needed > most for needed, most in zip(value, allowed, strict=True))
    return bool(value > allowed if name.startswith("max") else value < allowed)
