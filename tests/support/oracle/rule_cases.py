"""For each rule of the device check, a shader that is just inside it with OVER=0 and just outside with OVER=1."""

from typing import NamedTuple

from support.shaders import glsl, spvasm


class Case(NamedTuple):
    rule: str
    stage: str
    text: str  # GLSL, or assembly where the stage is ""
    has: str = ""  # what the device has beyond its version's minimum
    minor: int = 1
    env: str = ""
    limits: dict = {}  # noqa: RUF012
    grant: str = ""  # what lets the outside shader in, if not the rule's own name
    layer_is_blind: bool = False  # the layer has no check for it at pipeline creation

    def module(self, over):
        env = self.env or f"vulkan1.{min(self.minor, 2)}"
        if self.stage:
            return glsl(self.text, self.stage, env, OVER=over)
        lines = (line.split(" | ")[over if " | " in line else 0] for line in self.text.splitlines())
        return spvasm("\n".join(lines), env)


def uses(*extensions):
    return "".join(f"#extension GL_{name} : require\n" for name in extensions)


def either(inside, outside):
    return f"\n#if OVER\n{outside}\n#else\n{inside}\n#endif\n"


def main(body=""):
    return f"void main() {{ {body} }}"


BUFFER = "layout(binding = 0) buffer B { float f; uint u; };"
COLOR = "layout(location = 0) out vec4 o;"
TYPES = uses("EXT_shader_explicit_arithmetic_types")
GEOMETRY = "layout(triangles) in; layout(points, max_vertices = 1) out;"
TESC, TESE = "layout(vertices = 3) out;", "layout(triangles) in;"
MESH_EXTENSION = uses("EXT_mesh_shader")
MESH = MESH_EXTENSION + "layout(triangles, max_vertices = 3, max_primitives = 1) out;"
PAYLOAD = "struct P { uint a[%s]; }; taskPayloadSharedEXT P p;"
EMIT = "EmitMeshTasksEXT(1, 1, 1);"
SMALL_GROUPS = {"maxComputeWorkGroupSize": [32, 16, 8]}
MANY = {f"maxPerStageDescriptor{kind}": 64 for kind in ("Samplers", "SampledImages", "StorageBuffers")}


def mesh(rule, stage, text, **limits):
    return Case(rule, stage, text, "VK_EXT_mesh_shader", 2, limits=limits)


def tessellation(rule, stage, text, **more):
    return Case(rule, stage, text, "tessellationShader", **more)


def descriptors(kind, declaration, count, stage="comp", has="", minor=1, prelude=""):
    text = f"{prelude}layout(binding = 0{declaration} d[{count} + OVER]; {main()}"
    return Case(f"maxPerStageDescriptor{kind}", stage, text, has, minor)


def sampling(rule, call, has=""):
    text = f"layout(binding = 0) uniform sampler2D t; {COLOR}" + main(f"o = {call};")
    return Case(rule, "frag", text, has)


def varying(direction, last, suffix="", qualifier=""):
    """A float in the last component that fits, or in the one after it."""
    place = "layout(location = {}, component = {}) " + f"{qualifier} {direction} float v{suffix};"
    return either(place.format(*divmod(last, 4)), place.format(*divmod(last + 1, 4)))


LIMIT_CASES = [
    Case(
        "maxComputeWorkGroupInvocations",
        "comp",
        "layout(local_size_x = 43 + OVER, local_size_y = 3) in;" + main(),
        limits={"maxComputeWorkGroupInvocations": 129},
    ),
    Case(
        "maxComputeWorkGroupSize", "comp", "layout(local_size_z = 8 + OVER) in;" + main(), limits=SMALL_GROUPS
    ),
    Case(
        "maxComputeWorkGroupSize",
        "comp",
        "layout(local_size_y = 16 + OVER, local_size_y_id = 1) in;"
        + BUFFER
        + main("u = gl_WorkGroupSize.y;"),
        limits=SMALL_GROUPS,
    ),
    Case("maxComputeSharedMemorySize", "comp", "shared uint s[4096 + OVER];" + main("s[0] = 1;")),
    Case(
        "maxComputeSharedMemorySize",
        "comp",
        "layout(constant_id = 0) const int N = 2048; shared uint s[2 * N + OVER];" + main("s[0] = 1;"),
    ),
    Case(
        "maxPushConstantsSize",
        "comp",
        "layout(push_constant) uniform P { uint p[32 + OVER]; };" + BUFFER + main("u = p[0];"),
    ),
    Case(
        "maxBoundDescriptorSets",
        "comp",
        "layout(set = 3 + OVER, binding = 0) buffer B { uint u; };" + main("u = 1;"),
    ),
    descriptors("Samplers", ") uniform sampler", 16),
    descriptors("SampledImages", ") uniform texture2D", 16),
    descriptors("SampledImages", ") uniform textureBuffer", 16),
    descriptors("StorageImages", ", r32f) uniform image2D", 4),
    descriptors("UniformBuffers", ") uniform U { float f; }", 12),
    descriptors("StorageBuffers", ") buffer S { float f; }", 4),
    descriptors("InputAttachments", ", input_attachment_index = 0) uniform subpassInput", 4, "frag"),
    descriptors(
        "AccelerationStructures",
        ") uniform accelerationStructureEXT",
        16,
        has="VK_KHR_acceleration_structure VK_KHR_ray_query",
        minor=2,
        prelude=uses("EXT_ray_query"),
    ),
    Case(
        "maxPerStageResources",
        "frag",
        f"layout(binding = 0) uniform sampler2D t[19 + OVER]; {COLOR}" + main("o = texture(t[0], vec2(0));"),
        limits=MANY | {"maxPerStageResources": 20},
    ),
    Case(
        "maxFragmentCombinedOutputResources",
        "frag",
        "".join(f"layout(binding = {n}) readonly buffer B{n} {{ float f{n}; }};" for n in range(4))
        + COLOR
        + main("o.x = f0 + f1 + f2;" + either("", "o.y = f3;")),
    ),
    Case(
        "maxVertexInputAttributes",
        "vert",
        "layout(location = 12 + OVER) in mat4 m;" + main("gl_Position = m[0];"),
    ),
    Case("maxVertexOutputComponents", "vert", varying("out", 56) + main("v = 1; gl_Position = vec4(0);")),
    Case(
        "maxFragmentInputComponents",
        "frag",
        varying("in", 59) + COLOR + main("o = v * gl_FragCoord;"),
        limits={"maxVertexOutputComponents": 128},
    ),
    Case(
        "maxFragmentOutputAttachments",
        "frag",
        "layout(location = 3 + OVER) out vec4 o;" + main("o = vec4(0);"),
    ),
    Case(
        "maxFragmentDualSrcAttachments",
        "frag",
        "layout(location = OVER, index = 1) out vec4 o;" + main("o = vec4(0);"),
        "dualSrcBlend",
        layer_is_blind=True,
    ),
    tessellation(
        "maxTessellationControlPerVertexInputComponents",
        "tesc",
        TESC + varying("in", 63, "[]") + main("gl_TessLevelOuter[0] = v[0];"),
    ),
    tessellation(
        "maxTessellationControlPerVertexOutputComponents",
        "tesc",
        TESC
        + "layout(location = 0) in float i[];"
        + varying("out", 63, "[]")
        + main("v[gl_InvocationID] = i[0];"),
    ),
    tessellation(
        "maxTessellationControlPerPatchOutputComponents",
        "tesc",
        TESC + varying("out", 119, "", "patch") + main("v = 1;"),
        layer_is_blind=True,
    ),
    tessellation(
        "maxTessellationEvaluationInputComponents",
        "tese",
        TESE + varying("in", 63, "[]") + main("gl_Position.x = v[0];"),
    ),
    tessellation(
        "maxTessellationEvaluationOutputComponents", "tese", TESE + varying("out", 63) + main("v = 1;")
    ),
    tessellation(
        "maxTessellationPatchSize",
        "tesc",
        "layout(vertices = 3 + OVER) out;" + main(),
        limits={"maxTessellationPatchSize": 3},
        layer_is_blind=True,
    ),
    Case(
        "maxGeometryInputComponents",
        "geom",
        GEOMETRY + varying("in", 63, "[]") + "layout(location = 0) out float o;" + main("o = v[0];"),
        "geometryShader",
    ),
    Case(
        "maxGeometryOutputComponents",
        "geom",
        GEOMETRY + varying("out", 63) + main("v = 1;"),
        "geometryShader",
    ),
    Case(
        "maxGeometryOutputVertices",
        "geom",
        "layout(triangles) in; layout(points, max_vertices = 100 + OVER) out;" + main(),
        "geometryShader",
        limits={"maxGeometryOutputVertices": 100},
    ),
    Case(
        "maxGeometryShaderInvocations",
        "geom",
        GEOMETRY + "layout(invocations = 32 + OVER) in;" + main(),
        "geometryShader",
    ),
    Case(
        "maxGeometryTotalOutputComponents",
        "geom",
        f"layout(triangles) in; layout(points, max_vertices = 128 + OVER) out; {COLOR}"
        + main("gl_Position = o = vec4(0);"),
        "geometryShader",
        layer_is_blind=True,
    ),
    mesh(
        "maxMeshWorkGroupSize",
        "mesh",
        MESH + "layout(local_size_x = 32 + OVER) in;" + main(),
        maxMeshWorkGroupSize=[32, 1, 1],
    ),
    mesh(
        "maxMeshWorkGroupInvocations",
        "mesh",
        MESH + "layout(local_size_x = 64 + OVER, local_size_y = 2) in;" + main(),
    ),
    mesh(
        "maxTaskWorkGroupSize",
        "task",
        MESH_EXTENSION + "layout(local_size_x = 32 + OVER) in;" + main(EMIT),
        maxTaskWorkGroupSize=[32, 1, 1],
    ),
    mesh(
        "maxTaskWorkGroupInvocations",
        "task",
        MESH_EXTENSION + "layout(local_size_x = 64 + OVER, local_size_y = 2) in;" + main(EMIT),
    ),
    mesh(
        "maxMeshOutputVertices",
        "mesh",
        MESH_EXTENSION + "layout(triangles, max_vertices = 8 + OVER, max_primitives = 1) out;" + main(),
        maxMeshOutputVertices=8,
    ),
    mesh(
        "maxMeshOutputPrimitives",
        "mesh",
        MESH_EXTENSION + "layout(triangles, max_vertices = 3, max_primitives = 8 + OVER) out;" + main(),
        maxMeshOutputPrimitives=8,
    ),
    mesh("maxMeshOutputComponents", "mesh", MESH + varying("out", 127, "[]") + main("v[0] = 1;"))._replace(
        layer_is_blind=True
    ),
    mesh(
        "maxMeshSharedMemorySize",
        "mesh",
        MESH + "shared uint s[100 + OVER];" + main("s[0] = 1;"),
        maxMeshSharedMemorySize=400,
    ),
    mesh(
        "maxTaskSharedMemorySize",
        "task",
        MESH_EXTENSION + "shared uint s[100 + OVER];" + main("s[0] = 1;" + EMIT),
        maxTaskSharedMemorySize=400,
    ),
    mesh("maxTaskPayloadSize", "task", MESH_EXTENSION + PAYLOAD % "4096 + OVER" + main("p.a[0] = 1;" + EMIT)),
    mesh(
        "maxTaskPayloadAndSharedMemorySize",
        "task",
        MESH_EXTENSION + PAYLOAD % 4096 + "shared uint s[4096 + OVER];" + main("p.a[0] = s[0];" + EMIT),
    ),
    mesh(
        "maxMeshPayloadAndSharedMemorySize",
        "mesh",
        MESH + PAYLOAD % 4096 + "shared uint s[3072 + OVER];" + main("s[0] = p.a[0];"),
    ),
    Case(
        "maxClipDistances",
        "vert",
        "out float gl_ClipDistance[4 + OVER];" + main("gl_ClipDistance[0] = 1;"),
        "shaderClipDistance",
        limits={"maxClipDistances": 4},
        layer_is_blind=True,
    ),
    Case(
        "maxCullDistances",
        "vert",
        "out float gl_CullDistance[4 + OVER];" + main("gl_CullDistance[0] = 1;"),
        "shaderCullDistance",
        limits={"maxCullDistances": 4},
        layer_is_blind=True,
    ),
    Case(
        "maxCombinedClipAndCullDistances",
        "vert",
        "out float gl_ClipDistance[2], gl_CullDistance[2 + OVER];"
        + main("gl_ClipDistance[0] = gl_CullDistance[0] = 1;"),
        "shaderClipDistance shaderCullDistance",
        limits={"maxCombinedClipAndCullDistances": 4},
        layer_is_blind=True,
    ),
    sampling("maxTexelOffset", "textureLodOffset(t, vec2(0), 0, ivec2(0, 3 + OVER))")._replace(
        limits={"maxTexelOffset": 3}
    ),
    sampling(
        "minTexelOffset", "textureGradOffset(t, vec2(0), vec2(0), vec2(0), ivec2(-3 - OVER, 0))"
    )._replace(limits={"minTexelOffset": -3}),
    sampling("maxTexelGatherOffset", "textureGatherOffset(t, vec2(0), ivec2(7 + OVER))"),
    sampling("minTexelGatherOffset", "textureGatherOffset(t, vec2(0), ivec2(-8 - OVER))"),
]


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


def assembly(rule, capabilities, modes, **more):
    """`inside | outside` on a line gives the two forms."""
    text = f"""OpCapability Shader
        {capabilities}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        {modes}
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %main = OpFunction %void None %function
        %start = OpLabel
        OpReturn
        OpFunctionEnd"""
    return Case(rule, "", text, minor=2, **more)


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
    *(indexing(*row, non_uniform=non_uniform) for row in INDEXED for non_uniform in (False, True)),
    *(float_control(mode, width) for mode in FLOAT_MODES for width in (16, 32, 64)),
    independence("denormBehaviorIndependence", "DenormPreserve", "DenormFlushToZero"),
    independence("roundingModeIndependence", "RoundingModeRTE", "RoundingModeRTZ"),
]
