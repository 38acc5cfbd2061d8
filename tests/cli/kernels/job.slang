// The kernels of the tests of the job format.
[shader("compute")]
[numthreads(64, 1, 1)]
void copy<T>(uint i: SV_DispatchThreadID, uniform uint n, StructuredBuffer<T> x, RWStructuredBuffer<T> y)
{
    if (i < n)
        y[i] = x[i];
}

[shader("compute")]
[numthreads(1, 1, 1)]
void add(uniform int amount, uniform int* total)
{
    *total += amount;
}

// Gives a total that depends on the order of all that it has taken in.
[shader("compute")]
[numthreads(1, 1, 1)]
void mix(uniform int* x, uniform int n, uniform int* total)
{
    for (int i = 0; i < n; i++)
        *total = (*total * 31 + x[i] + 1) % 10007;
}

struct Link
{
    int* target;
}

// Adds what the first link points to, and then counts that up.
[shader("compute")]
[numthreads(1, 1, 1)]
void follow(uniform Link* links, uniform int* total)
{
    *total += (*links[0].target)++;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void pointed(uniform float3* p, uniform uint8_t small, uniform bool* isNull)
{
    *isNull = p == nullptr;
}

struct Item
{
    float3 position;
    int id;
    half weights[2];
}

[shader("compute")]
[numthreads(1, 1, 1)]
void paint(uint2 at: SV_GroupID, Texture2D<float4> source, [format("rgba8")] RWTexture2D<float4> target)
{
    target[at] = source[at].bgra;
}

// Slang 2026.12 crashes on an append buffer that is an entry point's parameter.
AppendStructuredBuffer<int> odd;

[shader("compute")]
[numthreads(4, 1, 1)]
void keepOdd(uint i: SV_GroupIndex, Buffer<int> x)
{
    if (x[i] % 2 != 0)
        odd.Append(x[i]);
}

[shader("compute")]
[numthreads(1, 1, 1)]
void keepCounter(uniform int counter)
{
    odd.Append(counter);
}
