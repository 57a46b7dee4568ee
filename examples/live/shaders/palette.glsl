const vec3 INNER = vec3(1.0, 0.6, 0.1);
const vec3 OUTER = vec3(0.0, 0.1, 0.4);
