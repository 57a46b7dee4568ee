"""A case for each limit."""

from support.oracle.case import BUFFER, COLOR, TESE, Case, either, main, uses

GEOMETRY = "layout(triangles) in; layout(points, max_vertices = 1) out;"
TESC = "layout(vertices = 3) out;"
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
