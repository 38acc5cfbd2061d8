// One round of a prefix sum: each value gains the one that lies `distance` before it.
[shader("compute")]
[numthreads(64, 1, 1)]
void scanRound(uint i: SV_DispatchThreadID, uniform uint n, uniform uint distance,
               StructuredBuffer<int> before, RWStructuredBuffer<int> after)
{
    if (i < n)
        after[i] = before[i] + (i >= distance ? before[i - distance] : 0);
}

// Counts the groups of a later dispatch: one for each value up to a limit.
[shader("compute")]
[numthreads(1, 1, 1)]
void countUpTo(uniform uint n, uniform int limit, StructuredBuffer<int> values, RWStructuredBuffer<uint3> groups)
{
    uint count = 0;
    while (count < n && values[count] <= limit)
        count++;
    groups[0] = uint3(count, 1, 1);
}

[shader("compute")]
[numthreads(1, 1, 1)]
void negate(uint i: SV_GroupID, RWStructuredBuffer<int> values)
{
    values[i] = -values[i];
}
