// Softmax over each row of halves, one group to a row. The library's vkml/softmax.json is faster.
static const uint THREADS = 128;
groupshared float2 partial[THREADS];

// A run of values as its maximum, and the sum of exp(value - maximum).
float2 merge(float2 a, float2 b)
{
    let top = max(a.x, b.x);
    return float2(top, a.y * exp(a.x - top) + b.y * exp(b.x - top));
}

[numthreads(THREADS, 1, 1)]
void softmax(uint row: SV_GroupID, uint t: SV_GroupIndex, uniform uint columns,
             StructuredBuffer<half> x, RWStructuredBuffer<half> y)
{
    var run = float2(-65504, 0);
    for (uint i = t; i < columns; i += THREADS)
        run = merge(run, float2(x[row * columns + i], 1));
    partial[t] = run;

    for (uint width = THREADS / 2; width > 0; width /= 2)
    {
        GroupMemoryBarrierWithGroupSync();
        if (t < width)
            partial[t] = merge(partial[t], partial[t + width]);
    }
    GroupMemoryBarrierWithGroupSync();

    for (uint i = t; i < columns; i += THREADS)
        y[row * columns + i] = half(exp(x[row * columns + i] - partial[0].x) / partial[0].y);
}
