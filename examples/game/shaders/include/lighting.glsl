#pragma once
#include "frame.glsl"

vec3 shade(Light light, vec3 position, vec3 normal, vec3 albedo) {
    vec3 offset = light.position - position;
    vec3 direction = normalize(offset);
    float falloff = clamp(1.0 - length(offset) / light.radius, 0.0, 1.0);
    vec3 colour = albedo * max(dot(normal, direction), 0.0);
#ifndef MOBILE
    vec3 halfway = normalize(direction + normalize(frame.eye - position));
    colour += pow(max(dot(normal, halfway), 0.0), 48.0);
#endif
    return colour * light.colour * falloff * falloff;
}
