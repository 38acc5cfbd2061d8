[numthreads(64, 1, 1)]
void saxpy(uint i: SV_DispatchThreadID, uniform uint n, uniform float a,
           StructuredBuffer<float> x, RWStructuredBuffer<float> y)
{
    if (i < n)
        y[i] += a * x[i];
}

struct Line
{
    float2 slope;
    uint64_t seed;
    bool flip;
    float* x;
};

[numthreads(1, 1, 1)]
void nested(uint2 at: SV_DispatchThreadID, ConstantBuffer<Line> line, RWStructuredBuffer<float> y)
{
    float value = line.slope[at.y] * line.x[at.x] + float(line.seed % 10);
    y[at.y * 2 + at.x] = line.flip ? -value : value;
}

[numthreads(64, 1, 1)]
void racy(uint i: SV_DispatchThreadID, RWStructuredBuffer<uint> total)
{
    total[0] += i;
}

[numthreads(1, 1, 1)]
void lanes(RWStructuredBuffer<uint> count)
{
    count[0] = WaveGetLaneCount();
}
