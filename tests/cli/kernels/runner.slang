// The kernels of the tests of `vkml run` and `vkml test`, which are about everything but kernels.

[shader("compute")]
[numthreads(4, 1, 1)]
void count(uint i: SV_DispatchThreadID, uniform float start, RWStructuredBuffer<float> y)
{
    y[i] = start + i;
}

[shader("compute")]
[numthreads(4, 1, 1)]
void stray(uint i: SV_DispatchThreadID, uniform float* y)
{
    y[i] = i;
}
