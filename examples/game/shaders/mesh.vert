#version 450
#include "frame.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
#ifdef SKINNED
layout(location = 3) in uvec4 joints;
layout(location = 4) in vec4 weights;
layout(set = 2, binding = 0) uniform Skeleton { mat4 bones[128]; };
#endif
layout(push_constant) uniform Object { mat4 model; };

layout(location = 0) out vec3 world_position;
layout(location = 1) out vec3 world_normal;
layout(location = 2) out vec2 surface_uv;

void main() {
    mat4 transform = model;
#ifdef SKINNED
    transform *= weights.x * bones[joints.x] + weights.y * bones[joints.y]
               + weights.z * bones[joints.z] + weights.w * bones[joints.w];
#endif
    world_position = (transform * vec4(position, 1.0)).xyz;
    world_normal = mat3(transform) * normal;
    surface_uv = uv;
    gl_Position = frame.view_projection * vec4(world_position, 1.0);
}
