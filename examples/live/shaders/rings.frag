#version 450
#include "palette.glsl"

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    float distance = length(uv - 0.5);
    float rings = 0.5 + 0.5 * cos(distance * 60.0);
    colour = vec4(mix(OUTER, INNER, rings * exp(-4.0 * distance)), 1.0);
}
