"""For each feature that needs can name: what the shader does, the rule's VUID, and a way out."""

_RUNTIME = "VUID-RuntimeSpirv-"
_INVALID = "VUID-VkShaderModuleCreateInfo-pCode-08737"
_VARIANT = "build a variant without it for this target"
_READ_ONLY = "declare it readonly"
_KINDS = ("UniformBuffer", "SampledImage", "StorageBuffer", "StorageImage")
_KINDS_BY_VUID = (*_KINDS, "InputAttachment", "UniformTexelBuffer", "StorageTexelBuffer")
_FLOAT_MODES = (
    "SignedZeroInfNanPreserve",
    "DenormPreserve",
    "DenormFlushToZero",
    "RoundingModeRTE",
    "RoundingModeRTZ",
)
_ATOMIC_PLACES = (
    ("Buffer", "a buffer", "06284"),
    ("Shared", "shared memory", "06285"),
    ("Image", "an image", "06286"),
)
_DROP_CONTROL = "drop this float control for this target"

_NOTES: dict[str, tuple[str, str, str]] = {
    "scalarBlockLayout": ("scalar block layout", _INVALID, "use std430 or std140"),
    "workgroupMemoryExplicitLayoutScalarBlockLayout": (
        "scalar layout in shared memory",
        _INVALID,
        "use std430",
    ),
    "uniformBufferStandardLayout": ("std430 layout in a uniform buffer", _INVALID, "use std140"),
    "VK_KHR_relaxed_block_layout": ("relaxed block layout", _INVALID, "align each vector to its own size"),
    "maintenance4": (
        "workgroup size given by LocalSizeId",
        _INVALID,
        "build it with an env below vulkan1.3",
    ),
    "maintenance8": (
        "texel offset that is no constant",
        _RUNTIME + "Offset-10213",
        "add it to the coordinate",
    ),
    "maintenance9": (
        "bit operation on other than 32 bits",
        _RUNTIME + "None-10824",
        "convert to 32 bits first",
    ),
    "fragmentStoresAndAtomics": (
        "writable storage in a fragment shader",
        _RUNTIME + "NonWritable-06340",
        _READ_ONLY,
    ),
    "vertexPipelineStoresAndAtomics": (
        "writable storage in a vertex, tessellation or geometry shader",
        _RUNTIME + "NonWritable-06341",
        _READ_ONLY,
    ),
    "shaderStorageImageReadWithoutFormat": (
        "readable storage image without a format",
        _RUNTIME + "apiVersion-07955",
        "give it a format in its layout or with image_formats",
    ),
    "shaderStorageImageWriteWithoutFormat": (
        "writable storage image without a format",
        _RUNTIME + "apiVersion-07954",
        "give it a format in its layout or with image_formats",
    ),
    "dualSrcBlend": (
        "dual-source output",
        "VUID-VkPipelineColorBlendAttachmentState-srcColorBlendFactor-00608",
        "blend in two passes for this target",
    ),
    "shaderClipDistance": ("clip distance", "", _VARIANT),
    "shaderCullDistance": ("cull distance", "", _VARIANT),
    "shaderTessellationAndGeometryPointSize": ("point size after the vertex stage", "", _VARIANT),
    "taskShader": ("task stage", "VUID-VkPipelineShaderStageCreateInfo-stage-02092", _VARIANT),
    "meshShader": ("mesh stage", "VUID-VkPipelineShaderStageCreateInfo-stage-02091", _VARIANT),
    "subgroupSupportedStages": ("subgroup operation", _RUNTIME + "None-06343", _VARIANT),
    "subgroupQuadOperationsInAllStages": ("quad operation in this stage", _RUNTIME + "None-06342", _VARIANT),
    "shaderSubgroupExtendedTypes": (
        "subgroup operation on an 8-, 16- or 64-bit type",
        _RUNTIME + "None-06275",
        "convert the value to 32 bits first",
    ),
    "shaderSubgroupRotateClustered": (
        "clustered subgroup rotation",
        _RUNTIME + "shaderSubgroupRotateClustered-09566",
        _VARIANT,
    ),
    "shaderSubgroupUniformControlFlow": (
        "subgroup-uniform control flow",
        _RUNTIME + "SubgroupUniformControlFlowKHR-06379",
        _VARIANT,
    ),
    "shaderMaximalReconvergence": ("maximal reconvergence", "", _VARIANT),
    "shaderEarlyAndLateFragmentTests": ("early and late fragment tests", "", _VARIANT),
    "cooperativeMatrixSupportedStages": (
        "cooperative matrix",
        _RUNTIME + "cooperativeMatrixSupportedStages-08985",
        _VARIANT,
    ),
    "shaderZeroInitializeWorkgroupMemory": (
        "initializer on shared memory",
        _RUNTIME + "shaderZeroInitializeWorkgroupMemory-06372",
        "clear it in the shader",
    ),
    "shaderSubgroupClock": ("subgroup clock", _RUNTIME + "shaderSubgroupClock-06267", _VARIANT),
    "shaderDeviceClock": ("device clock", _RUNTIME + "shaderDeviceClock-06268", _VARIANT),
    "tessellationIsolines": ("isoline tessellation", _RUNTIME + "tessellationShader-06326", _VARIANT),
    "tessellationPointMode": ("point-mode tessellation", _RUNTIME + "tessellationShader-06327", _VARIANT),
    "shaderSampleRateInterpolationFunctions": (
        "interpolation function",
        _RUNTIME + "shaderSampleRateInterpolationFunctions-06325",
        _VARIANT,
    ),
    "denormBehaviorIndependence": (
        "denormal modes that differ by width",
        _RUNTIME + "denormBehaviorIndependence-06290",
        "use one mode for every width",
    ),
    "roundingModeIndependence": (
        "rounding modes that differ by width",
        _RUNTIME + "roundingModeIndependence-06292",
        "use one mode for every width",
    ),
    "shaderBufferInt64Atomics": ("64-bit atomic on a buffer", _RUNTIME + "None-06278", _VARIANT),
    "shaderSharedInt64Atomics": ("64-bit atomic on shared memory", _RUNTIME + "None-06279", _VARIANT),
    "shaderImageInt64Atomics": ("64-bit atomic on an image", _RUNTIME + "None-06288", _VARIANT),
}
# The specification numbers each of these families in a row.
for _row, _kind in enumerate(_KINDS_BY_VUID):
    _NOTES[f"shader{_kind}ArrayDynamicIndexing"] = (
        "descriptor array with an index that is no constant",
        f"VUID-StandaloneSpirv-{_kind}ArrayDynamicIndexing-{10127 + _row}",
        "index it with constants, in a switch if need be",
    )
    _NOTES[f"shader{_kind}ArrayNonUniformIndexing"] = (
        "descriptor array with a non-uniform index",
        f"{_RUNTIME}{_kind}ArrayNonUniformIndexing-{10134 + _row}",
        "use an index that is the same for the whole draw",
    )
for _column, _width in enumerate((16, 32, 64)):
    for _row, _mode in enumerate(_FLOAT_MODES):
        _name = f"shader{_mode}Float{_width}"
        _vuid = f"{_RUNTIME}{_name}-0{6293 + 3 * _row + _column}"
        _NOTES[_name] = (f"float control {_mode} for {_width} bits", _vuid, _DROP_CONTROL)
    _name = f"shaderFmaFloat{_width}"
    _NOTES[_name] = (f"exact {_width}-bit FMA", f"{_RUNTIME}{_name}-{10977 + _column}", _VARIANT)
    for _place, _words, _number in _ATOMIC_PLACES:
        for _operation in ("Atomics", "AtomicAdd", "AtomicMinMax"):
            _NOTES[f"shader{_place}Float{_width}{_operation}"] = (
                f"{_width}-bit float atomic on {_words}",
                f"{_RUNTIME}None-{_number}",
                "use a compare-and-swap loop on an integer",
            )


def _key(feature: str) -> str:
    """Without its enumerant, and the struct that tells a vendor's feature from its namesake."""
    return feature.partition("=")[0].rpartition(".")[2]


def has_note(feature: str) -> bool:
    return _key(feature) in _NOTES


def note_for(feature: str) -> tuple[str, str, str]:
    return _NOTES.get(_key(feature), ("the shader", "", _VARIANT))
