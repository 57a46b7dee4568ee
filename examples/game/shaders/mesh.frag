#version 450
#include "frame.glsl"
#include "lighting.glsl"

layout(set = 0, binding = 1) uniform sampler2DShadow shadow_map;
layout(set = 1, binding = 0) uniform sampler2D albedo_map;

layout(location = 0) in vec3 world_position;
layout(location = 1) in vec3 world_normal;
layout(location = 2) in vec2 surface_uv;
layout(location = 0) out vec4 colour;

float visibility() {
    vec4 projected = frame.shadow_projection * vec4(world_position, 1.0);
#if SHADOWS == 0
    return 1.0;
#elif SHADOWS == 1
    return textureProj(shadow_map, projected);
#else
    return 0.25 * (textureProjOffset(shadow_map, projected, ivec2(-1, 0))
                 + textureProjOffset(shadow_map, projected, ivec2(1, 0))
                 + textureProjOffset(shadow_map, projected, ivec2(0, -1))
                 + textureProjOffset(shadow_map, projected, ivec2(0, 1)));
#endif
}

void main() {
    vec4 albedo = texture(albedo_map, surface_uv);
    float lit = visibility();
#ifdef ALPHA_TEST
    if (albedo.a < 0.5) discard;
#endif
    vec3 normal = normalize(world_normal);
    vec3 total = 0.03 * albedo.rgb;
    for (int i = 0; i < MAX_LIGHTS; ++i)
        total += lit * shade(frame.lights[i], world_position, normal, albedo.rgb);
    colour = vec4(total, albedo.a);
}
