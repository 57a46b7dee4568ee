module atmosphere;

public float3 sky_colour(float3 direction, float3 sun) {
    float3 sky = lerp(float3(0.8, 0.85, 0.9), float3(0.2, 0.4, 0.8), saturate(direction.y));
    return sky + pow(saturate(dot(direction, sun)), 256.0);
}
