"""The limits that are checked: what Vulkan guarantees of each, and how a finding words it."""

from typing import NamedTuple

Value = int | list[int]


class Limit(NamedTuple):
    minimum: Value  # what every device that has `feature` guarantees
    what: str  # {} is the shader's value
    help: str
    vuid: str | tuple[str, ...] = ""  # one for each axis, where the limit has three
    feature: str = ""
    bindless: str = ""  # the limit that holds instead in an update-after-bind pool


def _runtime(*tails: str) -> tuple[str, ...]:
    return tuple(f"VUID-RuntimeSpirv-{tail}" for tail in tails)


def _descriptors(minimum: int, what: str, kind: str, number: str) -> Limit:
    return Limit(
        minimum,
        f"{{}} {what} in one stage",
        f"bind fewer {what} for this target",
        f"VUID-VkPipelineLayoutCreateInfo-descriptorType-{number}",
        bindless=f"maxPerStageDescriptorUpdateAfterBind{kind}",
    )


def _components(minimum: int, what: str, feature: str = "") -> Limit:
    help = "pack the variables into fewer and lower locations"
    return Limit(minimum, f"{{}} components of {what}", help, _LOCATION, feature)


def _workgroup(stage: str, size: list[int], numbers: tuple[str, ...], feature: str = "") -> dict[str, Limit]:
    help = "use a smaller local_size for this target"
    return {
        f"max{stage}WorkGroupSize": Limit(size, "workgroup of {}", help, _runtime(*numbers[:3]), feature),
        f"max{stage}WorkGroupInvocations": Limit(
            128, "workgroup of {} invocations", help, _runtime(numbers[3])[0], feature
        ),
    }


def _memory(minimum: int, what: str, tail: str, feature: str = "") -> Limit:
    help = f"use less {what} for this target"
    return Limit(minimum, f"{{}} bytes of {what}", help, _runtime(tail)[0], feature)


def _offset(minimum: int, what: str, tail: str, feature: str = "") -> Limit:
    help = "add the offset to the coordinate instead"
    return Limit(minimum, f"{what} offset of {{}}", help, _runtime(tail)[0], feature)


def _count(minimum: int, what: str, vuid: str, feature: str = "") -> Limit:
    return Limit(minimum, f"{{}} {what}", f"use fewer {what} for this target", vuid, feature)


_LOCATION = "VUID-RuntimeSpirv-Location-06272"
_STAGE = "VUID-VkPipelineShaderStageCreateInfo-"
_TESSELLATION, _GEOMETRY = "tessellationShader", "geometryShader"

LIMITS: dict[str, Limit] = {
    **_workgroup("Compute", [128, 128, 64], ("x-06429", "y-06430", "z-06431", "x-06432")),
    **_workgroup("Task", [128] * 3, tuple(f"TaskEXT-0729{n}" for n in range(1, 5)), "taskShader"),
    **_workgroup("Mesh", [128] * 3, tuple(f"MeshEXT-0729{n}" for n in range(5, 9)), "meshShader"),
    "maxComputeSharedMemorySize": _memory(16384, "shared memory", "Workgroup-06530"),
    "maxTaskSharedMemorySize": _memory(32768, "shared memory", "maxTaskSharedMemorySize-08759", "taskShader"),
    "maxMeshSharedMemorySize": _memory(28672, "shared memory", "maxMeshSharedMemorySize-08754", "meshShader"),
    "maxTaskPayloadSize": _memory(16384, "task payload", "maxTaskPayloadSize-08758", "taskShader"),
    "maxTaskPayloadAndSharedMemorySize": _memory(
        32768, "payload and shared memory", "maxTaskPayloadAndSharedMemorySize-08760", "taskShader"
    ),
    "maxMeshPayloadAndSharedMemorySize": _memory(
        28672, "payload and shared memory", "maxMeshPayloadAndSharedMemorySize-08755", "meshShader"
    ),
    "maxPushConstantsSize": Limit(
        128,
        "{} bytes of push constants",
        "move some of them to a uniform buffer",
        "VUID-VkPushConstantRange-size-00298",
    ),
    "maxBoundDescriptorSets": Limit(
        4,
        "{} descriptor sets",
        "use lower set numbers",
        "VUID-VkPipelineLayoutCreateInfo-setLayoutCount-00286",
    ),
    "maxPerStageDescriptorSamplers": _descriptors(16, "samplers", "Samplers", "03016"),
    "maxPerStageDescriptorUniformBuffers": _descriptors(12, "uniform buffers", "UniformBuffers", "03017"),
    "maxPerStageDescriptorStorageBuffers": _descriptors(4, "storage buffers", "StorageBuffers", "03018"),
    "maxPerStageDescriptorSampledImages": _descriptors(16, "sampled images", "SampledImages", "06939"),
    "maxPerStageDescriptorStorageImages": _descriptors(4, "storage images", "StorageImages", "03020"),
    "maxPerStageDescriptorInputAttachments": _descriptors(
        4, "input attachments", "InputAttachments", "03021"
    ),
    "maxPerStageDescriptorAccelerationStructures": _descriptors(
        16, "acceleration structures", "AccelerationStructures", "03571"
    )._replace(feature="accelerationStructure"),
    "maxPerStageResources": Limit(
        128,
        "{} resources in one stage",
        "bind fewer resources for this target",
        "VUID-VkGraphicsPipelineCreateInfo-layout-01688",
        bindless="maxPerStageUpdateAfterBindResources",
    ),
    "maxFragmentCombinedOutputResources": _count(
        4, "color outputs, storage buffers and storage images", "VUID-RuntimeSpirv-Location-06428"
    ),
    "maxVertexInputAttributes": _count(
        16, "vertex input locations", "VUID-VkVertexInputAttributeDescription-location-00620"
    ),
    "maxVertexOutputComponents": _components(64, "output, built-ins included"),
    "maxFragmentInputComponents": _components(64, "input, built-ins included"),
    "maxFragmentOutputAttachments": _count(4, "color output locations", _LOCATION),
    "maxFragmentDualSrcAttachments": _count(
        1,
        "dual-source output locations",
        "VUID-vkCmdDraw-maxFragmentDualSrcAttachments-09239",
        "dualSrcBlend",
    ),
    "maxTessellationControlPerVertexInputComponents": _components(64, "input", _TESSELLATION),
    "maxTessellationControlPerVertexOutputComponents": _components(64, "per-vertex output", _TESSELLATION),
    "maxTessellationControlPerPatchOutputComponents": _components(120, "per-patch output", _TESSELLATION),
    "maxTessellationEvaluationInputComponents": _components(64, "input", _TESSELLATION),
    "maxTessellationEvaluationOutputComponents": _components(64, "output", _TESSELLATION),
    "maxTessellationPatchSize": _count(32, "vertices in a patch", _STAGE + "stage-00713", _TESSELLATION),
    "maxGeometryInputComponents": _components(64, "input, built-ins included", _GEOMETRY),
    "maxGeometryOutputComponents": _components(64, "output, built-ins included", _GEOMETRY),
    "maxGeometryOutputVertices": _count(256, "output vertices", _STAGE + "stage-00714", _GEOMETRY),
    "maxGeometryShaderInvocations": _count(32, "geometry invocations", _STAGE + "stage-00715", _GEOMETRY),
    "maxGeometryTotalOutputComponents": _count(1024, "output components over all vertices", "", _GEOMETRY),
    "maxMeshOutputComponents": _components(128, "output", "meshShader"),
    "maxMeshOutputVertices": _count(256, "output vertices", "VUID-RuntimeSpirv-MeshEXT-07115", "meshShader"),
    "maxMeshOutputPrimitives": _count(
        256, "output primitives", "VUID-RuntimeSpirv-MeshEXT-07116", "meshShader"
    ),
    "maxClipDistances": _count(8, "clip distances", _STAGE + "maxClipDistances-00708", "shaderClipDistance"),
    "maxCullDistances": _count(8, "cull distances", _STAGE + "maxCullDistances-00709", "shaderCullDistance"),
    "maxCombinedClipAndCullDistances": _count(
        8, "clip and cull distances", _STAGE + "maxCombinedClipAndCullDistances-00710", "shaderCullDistance"
    ),
    "minTexelOffset": _offset(-8, "texel", "OpImageSample-06435"),
    "maxTexelOffset": _offset(7, "texel", "OpImageSample-06436"),
    "minTexelGatherOffset": _offset(-8, "gather", "OpImage-06376"),
    "maxTexelGatherOffset": _offset(7, "gather", "OpImage-06377"),
}


def larger(name: str, a: Value, b: Value) -> Value:
    """The value that allows, or asks, more."""
    return _combine(name.startswith("max"), a, b)


def smaller(name: str, a: Value, b: Value) -> Value:
    return _combine(not name.startswith("max"), a, b)


def _combine(upward: bool, a: Value, b: Value) -> Value:
    choose = max if upward else min
    if isinstance(a, list) and isinstance(b, list):
        return [choose(pair) for pair in zip(a, b, strict=True)]
    assert isinstance(a, int) and isinstance(b, int)
    return choose(a, b)
