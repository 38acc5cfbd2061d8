// Halves an image's size: a linear sample between four texels is their mean.
[shader("compute")]
[numthreads(8, 8, 1)]
void shrink(uint2 at: SV_DispatchThreadID, Texture2D<float4> source, SamplerState sampler,
            RWTexture2D<float4> target)
{
    float2 size;
    target.GetDimensions(size.x, size.y);
    if (all(at < size))
        target[at] = source.SampleLevel(sampler, (at + 0.5) / size, 0);
}

[shader("compute")]
[numthreads(1, 1, 1)]
void probe(Texture1D<int> line, Texture2DArray<float> layers, Texture3D<float2> volume,
           Sampler2D<float> pyramid, RWStructuredBuffer<float> found)
{
    found[0] = line[2];
    found[1] = layers[uint3(1, 0, 1)];
    found[2] = volume[uint3(0, 1, 1)].y;
    found[3] = pyramid.SampleLevel(float2(0.5), 1);
    found[4] = pyramid.SampleLevel(float2(1.25, 0.25), 0);
}
