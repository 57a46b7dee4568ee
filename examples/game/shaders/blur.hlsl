Texture2D<float4> source : register(t0);
[[vk::image_format("rgba16f")]] RWTexture2D<float4> blurred : register(u0);

void blur(int2 pixel, int2 step) {
    uint width, height;
    source.GetDimensions(width, height);
    int2 last = int2(width, height) - 1;
    if (any(pixel > last)) return;
    float4 before = source[max(pixel - step, 0)], after = source[min(pixel + step, last)];
    blurred[pixel] = 0.5 * source[pixel] + 0.25 * (before + after);
}

[numthreads(8, 8, 1)]
void blur_rows(uint2 pixel : SV_DispatchThreadID) { blur(int2(pixel), int2(1, 0)); }

[numthreads(8, 8, 1)]
void blur_columns(uint2 pixel : SV_DispatchThreadID) { blur(int2(pixel), int2(0, 1)); }
