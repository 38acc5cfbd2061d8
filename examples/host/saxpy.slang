extern static const int GROUP;

// y = a * x + y
[numthreads(GROUP, 1, 1)]
void saxpy(uint i: SV_DispatchThreadID, uniform uint n, uniform float a,
           StructuredBuffer<float> x, RWStructuredBuffer<float> y)
{
    if (i < n)
        y[i] += a * x[i];
}
