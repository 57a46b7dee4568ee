"""A case for each feature and property."""

from support.oracle.case import BUFFER, COLOR, TESE, Case, either, main, uses

TYPES = uses("EXT_shader_explicit_arithmetic_types")


def statement(rule, code, declarations="", stage="comp", inside="", **more):
    """A shader in which one statement is over the line."""
    outputs = BUFFER if stage == "comp" else "layout(location = 0) out float f; uint u;"
    return Case(rule, stage, declarations + outputs + main(either(inside or "f = 1;", code)), **more)


def declaration(rule, inside, outside, code="", stage="comp", prelude="", **more):
    return Case(rule, stage, prelude + either(inside, outside) + main(code), **more)


def subgroup(kind, bit, code):
    grant = f"subgroupSupportedOperations=VK_SUBGROUP_FEATURE_{bit}_BIT"
    has = "subgroupSupportedOperations=VK_SUBGROUP_FEATURE_BASIC_BIT"
    return statement(
        "subgroupSupportedOperations", code, uses(f"KHR_shader_subgroup_{kind}"), has=has, grant=grant
    )


def small_storage(rule, bits, block, has=""):
    text = (
        uses(f"EXT_shader_{bits}bit_storage")
        + BUFFER
        + f"{block} S {{ {either('uint', f'uint{bits}_t')} s; }};"
    )
    return Case(rule, "comp", text + main("u = uint(s);"), has, 2)


def indexing(kind, declared, access, stage="comp", non_uniform=False):
    dynamic = f"shader{kind}ArrayDynamicIndexing"
    prelude = uses("EXT_nonuniform_qualifier", "EXT_samplerless_texture_functions")
    prelude += f"layout(binding = 1{declared} d[2]; layout(push_constant) uniform P {{ int i; }};"
    inside, outside = ("i", "nonuniformEXT(i)") if non_uniform else ("1", "i")
    rule = f"shader{kind}ArrayNonUniformIndexing" if non_uniform else dynamic
    # glslang declares the capability only for the kinds that descriptor indexing added.
    blind = not non_uniform and "Texel" not in kind and kind != "InputAttachment"
    return statement(
        rule,
        access % outside,
        prelude,
        stage,
        access % inside,
        has=dynamic * non_uniform,
        minor=2,
        env="vulkan1.1",
        layer_is_blind=blind,
    )


def assembly(rule, capabilities, modes, size="OpExecutionMode %main LocalSize 1 1 1", **more):
    """`inside | outside` on a line gives the two forms."""
    text = f"""OpCapability Shader
        {capabilities}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        {size}
        {modes}
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %main = OpFunction %void None %function
        %start = OpLabel
        OpReturn
        OpFunctionEnd"""
    return Case(rule, "", text, minor=2, **more)


def mode(rule, extension, name, **more):
    has = f"VK_KHR_shader_{extension} -{rule}"
    return assembly(
        rule, f'OpExtension "SPV_KHR_{extension}"', f" | OpExecutionMode %main {name}", has=has, **more
    )


def float_control(mode, width):
    other = 64 if width == 32 else 32
    modes = f"OpExecutionMode %main {mode} {other} | OpExecutionMode %main {mode} {width}"
    return assembly(
        f"shader{mode}Float{width}", f"OpCapability {mode}", modes, has=f"shader{mode}Float{other}"
    )


def independence(rule, one, other):
    modes = (
        f"OpExecutionMode %main {one} 16\nOpExecutionMode %main {one} 32 | OpExecutionMode %main {other} 32"
    )
    has = f"shader{one}Float16 shader{one}Float32 shader{other}Float32"
    grant = f"{rule}=VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY"
    return assembly(
        rule, f"OpCapability {one}\nOpCapability {other}", modes, has=has, grant=grant, layer_is_blind=True
    )


def atomic(rule, type, call, has):
    """The same atomic on a buffer and on shared memory; the device has only the other one."""
    prelude = TYPES + uses("EXT_shader_atomic_int64", "EXT_shader_atomic_float", "EXT_shader_atomic_float2")
    prelude += f"layout(binding = 1) buffer A {{ {type} Buffer; }}; shared {type} Shared;"
    over, other = ("Buffer", "Shared") if "Buffer" in rule else ("Shared", "Buffer")
    has += " " + rule.replace(over, other)
    return statement(rule, call % over, prelude, inside=call % other, has=has, minor=2)


FLOAT_ATOMICS = "VK_EXT_shader_atomic_float VK_EXT_shader_atomic_float2"
INDEXED = [
    ("UniformBuffer", ") uniform U { float v; }", "f = d[%s].v;"),
    ("StorageBuffer", ") buffer S { float v; }", "f = d[%s].v;"),
    ("SampledImage", ") uniform sampler2D", "f = textureLod(d[%s], vec2(0), 0).x;"),
    ("StorageImage", ", r32f) uniform image2D", "f = imageLoad(d[%s], ivec2(0)).x;"),
    ("UniformTexelBuffer", ") uniform textureBuffer", "f = texelFetch(d[%s], 0).x;"),
    ("StorageTexelBuffer", ", r32f) uniform imageBuffer", "f = imageLoad(d[%s], 0).x;"),
    (
        "InputAttachment",
        ", input_attachment_index = 0) uniform subpassInput",
        "f = subpassLoad(d[%s]).x;",
        "frag",
    ),
]
FLOAT_MODES = (
    "SignedZeroInfNanPreserve",
    "DenormPreserve",
    "DenormFlushToZero",
    "RoundingModeRTE",
    "RoundingModeRTZ",
)
IN_STAGES = "subgroupSupportedStages=VK_SHADER_STAGE_"
QUADS = " ".join(
    f"subgroupSupportedOperations=VK_SUBGROUP_FEATURE_{bit}_BIT"
    for bit in ("BASIC", "QUAD", "VOTE", "ARITHMETIC")
)
SCALAR = uses("EXT_scalar_block_layout")
STORAGE = "layout(binding = 0) {} buffer B {{ float f; }};"
IMAGE = "layout(binding = 1{}) {} uniform image2D image;"

FEATURE_CASES = [
    statement("shaderFloat64", "f = float(double(f) * 2);"),
    statement("shaderInt64", "u = uint(uint64_t(u) << 40 >> u);", TYPES),
    statement("shaderInt16", "u = uint16_t(u) * 2us;", TYPES),
    statement("shaderInt8", "u = uint8_t(u) * uint8_t(f);", TYPES, minor=2),
    statement("shaderFloat16", "f = float16_t(f) * 2hf;", TYPES, minor=2),
    statement("shaderDrawParameters", "f = gl_DrawID;", stage="vert"),
    statement("sampleRateShading", "f = gl_SampleID;", stage="frag"),
    statement("shaderClipDistance", "gl_ClipDistance[0] = 1;", stage="vert"),
    statement(
        "shaderTessellationAndGeometryPointSize", "gl_PointSize = 1;", TESE, "tese", has="tessellationShader"
    ),
    statement(
        "VK_KHR_shader_terminate_invocation", "terminateInvocation;", uses("EXT_terminate_invocation"), "frag"
    ),
    subgroup("vote", "VOTE", "u = uint(subgroupAny(u > 0));"),
    subgroup("arithmetic", "ARITHMETIC", "f = subgroupAdd(f);"),
    subgroup("ballot", "BALLOT", "f = subgroupBroadcastFirst(f);"),
    subgroup("shuffle", "SHUFFLE", "f = subgroupShuffle(f, u);"),
    subgroup("shuffle_relative", "SHUFFLE_RELATIVE", "f = subgroupShuffleUp(f, 1);"),
    subgroup("clustered", "CLUSTERED", "f = subgroupClusteredAdd(f, 2);"),
    subgroup("quad", "QUAD", "f = subgroupQuadSwapVertical(f);"),
    statement(
        "subgroupSupportedStages",
        "f = float(subgroupElect());",
        uses("KHR_shader_subgroup_basic"),
        "frag",
        grant=IN_STAGES + "FRAGMENT_BIT",
    ),
    statement(
        "subgroupQuadOperationsInAllStages",
        "f = subgroupQuadSwapVertical(f);",
        uses("KHR_shader_subgroup_quad"),
        "vert",
        has=f"{QUADS} {IN_STAGES}VERTEX_BIT",
    ),
    statement(
        "shaderSubgroupExtendedTypes",
        "u = uint(subgroupAdd(uint64_t(u)));",
        TYPES + uses("KHR_shader_subgroup_arithmetic", "EXT_shader_subgroup_extended_types_int64"),
        inside="u = subgroupAdd(u);",
        has=f"{QUADS} shaderInt64",
        grant="VK_KHR_shader_subgroup_extended_types",
    ),
    statement(
        "shaderSubgroupRotateClustered",
        "u = subgroupClusteredRotate(u, 1, 2);",
        uses("KHR_shader_subgroup_rotate"),
        inside="u = subgroupRotate(u, 1);",
        has="VK_KHR_shader_subgroup_rotate",
    ),
    statement(
        "shaderDeviceClock",
        "u = clockRealtime2x32EXT().x;",
        uses("EXT_shader_realtime_clock", "ARB_shader_clock"),
        inside="u = clock2x32ARB().x;",
        has="VK_KHR_shader_clock",
    ),
    small_storage("storageBuffer16BitAccess", 16, "layout(binding = 1) buffer"),
    small_storage(
        "uniformAndStorageBuffer16BitAccess", 16, "layout(binding = 1) uniform", "storageBuffer16BitAccess"
    ),
    small_storage("storagePushConstant16", 16, "layout(push_constant) uniform"),
    small_storage("storageBuffer8BitAccess", 8, "layout(binding = 1) buffer"),
    small_storage(
        "uniformAndStorageBuffer8BitAccess", 8, "layout(binding = 1) uniform", "storageBuffer8BitAccess"
    ),
    small_storage("storagePushConstant8", 8, "layout(push_constant) uniform"),
    declaration(
        "scalarBlockLayout",
        "layout(binding = 0) buffer B { vec3 a[]; };",
        "layout(binding = 0, scalar) buffer B { vec3 a[]; };",
        "a[1].x = 1;",
        prelude=SCALAR,
        minor=2,
    ),
    declaration(
        "uniformBufferStandardLayout",
        "layout(binding = 1) uniform U { float a[2]; };",
        "layout(binding = 1, std430) uniform U { float a[2]; };",
        "f = a[1];",
        prelude=SCALAR + BUFFER,
        grant="VK_KHR_uniform_buffer_standard_layout",
    ),
    declaration(
        "VK_KHR_relaxed_block_layout",
        "layout(binding = 0) buffer B { float f; vec3 v; };",
        "layout(binding = 0, scalar) buffer B { float f; vec3 v; };",
        "f = v.x;",
        prelude=SCALAR,
        minor=0,
    ),
    declaration(
        "vertexPipelineStoresAndAtomics",
        STORAGE.format("readonly"),
        STORAGE.format(""),
        "gl_Position.x = f;",
        "vert",
    ),
    declaration(
        "fragmentStoresAndAtomics", STORAGE.format("readonly"), STORAGE.format(""), "o.x = f;", "frag", COLOR
    ),
    declaration(
        "shaderStorageImageWriteWithoutFormat",
        IMAGE.format(", r32f", "writeonly"),
        IMAGE.format("", "writeonly"),
        "imageStore(image, ivec2(0), vec4(0));",
    ),
    declaration(
        "shaderStorageImageReadWithoutFormat",
        IMAGE.format(", r32f", "readonly"),
        IMAGE.format("", "readonly"),
        "f = imageLoad(image, ivec2(0)).x;",
        prelude=uses("EXT_shader_image_load_formatted") + BUFFER,
    ),
    declaration(
        "shaderZeroInitializeWorkgroupMemory",
        "shared uint s;",
        "shared uint s = {};",
        "u = s;",
        prelude=uses("EXT_null_initializer") + BUFFER,
        grant="VK_KHR_zero_initialize_workgroup_memory",
    ),
    declaration(
        "dualSrcBlend",
        COLOR,
        "layout(location = 0, index = 1) out vec4 o;",
        "o = vec4(0);",
        "frag",
        layer_is_blind=True,
    ),
    declaration(
        "tessellationIsolines",
        TESE,
        "layout(isolines) in;",
        stage="tese",
        has="tessellationShader -tessellationIsolines",
    ),
    declaration(
        "tessellationPointMode",
        TESE,
        "layout(triangles, point_mode) in;",
        stage="tese",
        has="tessellationShader -tessellationPointMode",
    ),
    statement(
        "shaderSampleRateInterpolationFunctions",
        "f = interpolateAtCentroid(v);",
        "layout(location = 0) in float v;",
        "frag",
        has="sampleRateShading -shaderSampleRateInterpolationFunctions",
    ),
    *(
        atomic(f"shader{place}Int64Atomics", "uint64_t", "atomicAdd(%s, 1ul);", "shaderInt64")
        for place in ("Buffer", "Shared")
    ),
    *(
        atomic(f"shader{place}Float32AtomicAdd", "float", "atomicAdd(%s, 1.0);", FLOAT_ATOMICS)
        for place in ("Buffer", "Shared")
    ),
    atomic("shaderBufferFloat32AtomicMinMax", "float", "atomicMin(%s, 1.0);", FLOAT_ATOMICS),
    atomic(
        "shaderSharedFloat64Atomics", "double", "atomicExchange(%s, 1.0lf);", FLOAT_ATOMICS + " shaderFloat64"
    ),
    declaration(
        "shaderImageFloat32AtomicAdd",
        IMAGE.format(", r32f", "") + "\n#define TARGET atomicAdd(f",
        IMAGE.format(", r32f", "") + "\n#define TARGET imageAtomicAdd(image, ivec2(0)",
        "TARGET, 1.0);",
        prelude=uses("EXT_shader_atomic_float") + BUFFER,
        has="VK_EXT_shader_atomic_float shaderBufferFloat32AtomicAdd",
    ),
    statement(
        "shaderImageInt64Atomics",
        "imageAtomicAdd(image, ivec2(0), 1ul);",
        TYPES
        + uses("EXT_shader_image_int64", "EXT_shader_atomic_int64")
        + either("", "layout(binding = 1, r64ui) uniform u64image2D image;"),
        has="shaderInt64 shaderBufferInt64Atomics VK_EXT_shader_image_atomic_int64 -shaderImageInt64Atomics",
        minor=2,
    ),
    statement("shaderCullDistance", "gl_CullDistance[0] = 1;", stage="vert"),
    statement(
        "shaderSubgroupClock",
        "u = clock2x32ARB().x;",
        uses("ARB_shader_clock"),
        has="VK_KHR_shader_clock -shaderSubgroupClock",
    ),
    statement(
        "maintenance8",
        "f = textureLodOffset(t, vec2(0), 0, ivec2(u)).x;",
        uses("EXT_texture_offset_non_const") + "layout(binding = 1) uniform sampler2D t;",
        has="shaderImageGatherExtended",
        grant="VK_KHR_maintenance8",
    ),
    statement(
        "maintenance9",
        "u = uint(bitCount(uint64_t(u)));",
        TYPES,
        has="shaderInt64",
        grant="VK_KHR_maintenance9",
    ),
    declaration(
        "workgroupMemoryExplicitLayoutScalarBlockLayout",
        "shared S { vec3 a[2]; };",
        "layout(scalar) shared S { vec3 a[2]; };",
        "a[1].x = 1;",
        prelude=SCALAR + uses("EXT_shared_memory_block"),
        has="VK_KHR_workgroup_memory_explicit_layout",
        minor=2,
    ),
    declaration(
        "storageInputOutput16",
        "layout(location = 0) out float v;\n#define T float",
        "layout(location = 0) out float16_t v;\n#define T float16_t",
        "v = T(gl_VertexIndex * 0.5);",
        "vert",
        TYPES,
        has="shaderFloat16",
        minor=2,
    ),
    mode(
        "shaderSubgroupUniformControlFlow", "subgroup_uniform_control_flow", "SubgroupUniformControlFlowKHR"
    ),
    mode(
        "shaderMaximalReconvergence", "maximal_reconvergence", "MaximallyReconvergesKHR", layer_is_blind=True
    ),
    assembly(
        "maintenance4",
        "",
        "",
        grant="VK_KHR_maintenance4",
        size="OpExecutionMode %main LocalSize 1 1 1 | OpExecutionModeId %main LocalSizeId %one %one %one",
    ),
    *(indexing(*row, non_uniform=non_uniform) for row in INDEXED for non_uniform in (False, True)),
    *(float_control(mode, width) for mode in FLOAT_MODES for width in (16, 32, 64)),
    independence("denormBehaviorIndependence", "DenormPreserve", "DenormFlushToZero"),
    independence("roundingModeIndependence", "RoundingModeRTE", "RoundingModeRTZ"),
]
