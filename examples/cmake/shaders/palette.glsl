const vec3 HORIZON = vec3(0.75, 0.5, 0.25);
const vec3 SKY = vec3(0.125, 0.25, 0.5);
