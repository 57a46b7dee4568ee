#pragma once

struct Light {
    vec3 position;
    float radius;
    vec3 colour;
};

layout(set = 0, binding = 0) uniform Frame {
    mat4 view_projection;
    mat4 shadow_projection;
    vec3 eye;
    float delta_time;
    Light lights[MAX_LIGHTS];
} frame;
