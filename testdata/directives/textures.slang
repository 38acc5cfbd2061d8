// Textures come with generated contents. Only buffers are printed, so the kernel copies to one.

//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type

// Red rises from 0 to 1 along x, and green along y.
//TEST_INPUT:set ramp = Texture2D(size=2, content=gradient, format=RGBA32Float)
Texture2D<float4> ramp;

//TEST_INPUT:set smooth = Sampler
//TEST_INPUT:set blocky = Sampler(filteringMode=point)
SamplerState smooth;
SamplerState blocky;

//TEST_INPUT:set layers = RWTexture2D(size=8, arrayLength=3, content=one, format=R32Uint)
RWTexture2DArray<uint> layers;

//TEST_INPUT:set results = out ubuffer(stride=4, count=4)
RWStructuredBuffer<float> results;

[numthreads(1, 1, 1)]
void computeMain()
{
    float2 place = float2(0.625, 0.25);
    results[0] = ramp.SampleLevel(smooth, place, 0).r; // CHECK:      0.750000
    results[1] = ramp.SampleLevel(blocky, place, 0).r; // CHECK-NEXT: 1.000000

    uint width, height, count;
    layers.GetDimensions(width, height, count);
    results[2] = width * count;          // CHECK-NEXT: 24.000000
    results[3] = layers[uint3(7, 7, 2)]; // CHECK-NEXT: 1.000000
}
