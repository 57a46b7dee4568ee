#version 450
#include "palette.glsl"

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(mix(HORIZON, SKY, uv.y), 1.0);
}
