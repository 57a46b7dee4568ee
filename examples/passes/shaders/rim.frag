#version 450
layout(location = 0) in vec3 position;
layout(location = 0) out vec4 colour;

void main() {
    vec3 normal = normalize(cross(dFdx(position), dFdy(position)));
    float rim = pow(1.0 - abs(normal.z), 4.0);
    colour = vec4(vec3(rim), 1.0);
}
