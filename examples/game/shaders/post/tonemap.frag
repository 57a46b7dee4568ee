#version 450

layout(constant_id = 0) const float EXPOSURE = 1.0;
layout(set = 0, binding = 0) uniform sampler2D scene;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    vec3 exposed = texture(scene, uv).rgb * EXPOSURE;
    colour = vec4(exposed / (1.0 + exposed), 1.0);
}
