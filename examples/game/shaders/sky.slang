import atmosphere;

struct View {
    float4x4 clip_to_world;
    float3 sun;
};
[[vk::push_constant]] ConstantBuffer<View> view;

struct Ray {
    float4 position : SV_Position;
    float3 direction;
};

[shader("vertex")]
Ray vertex_main(float2 corner) {
    float4 far = float4(corner, 1.0, 1.0);
    return { far, mul(view.clip_to_world, far).xyz };
}

[shader("fragment")]
float4 fragment_main(Ray ray) : SV_Target {
    return float4(sky_colour(normalize(ray.direction), view.sun), 1.0);
}
