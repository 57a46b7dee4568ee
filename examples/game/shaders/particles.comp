#version 450
#include "frame.glsl"

layout(local_size_x = GROUP_SIZE) in;

struct Particle {
    vec4 position_and_life;
    vec4 velocity;
};
layout(set = 1, binding = 0) buffer Particles { Particle particles[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= particles.length()) return;
    Particle particle = particles[index];
    particle.velocity.y -= 9.81 * frame.delta_time;
    particle.position_and_life += vec4(particle.velocity.xyz, -1.0) * frame.delta_time;
    particles[index] = particle;
}
