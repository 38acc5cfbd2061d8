// c = a b in square tiles, for any arithmetic type. The library's vkml/matmul.json is faster.
extern static const int TILE = 8;

struct Sizes
{
    uint m, n, k;
}

[numthreads(TILE, TILE, 1)]
void matmul<T : IArithmetic>(uint2 at: SV_DispatchThreadID, uint2 local: SV_GroupThreadID,
                             uniform Sizes sizes, StructuredBuffer<T> a, StructuredBuffer<T> b,
                             RWStructuredBuffer<T> c)
{
    static groupshared T left[TILE][TILE], right[TILE][TILE];
    var sum = T(0);
    for (uint start = 0; start < sizes.k; start += TILE)
    {
        let inner = start + local;
        left[local.y][local.x] = T(0);
        right[local.y][local.x] = T(0);
        if (at.y < sizes.m && inner.x < sizes.k)
            left[local.y][local.x] = a[at.y * sizes.k + inner.x];
        if (at.x < sizes.n && inner.y < sizes.k)
            right[local.y][local.x] = b[inner.y * sizes.n + at.x];
        GroupMemoryBarrierWithGroupSync();

        for (int i = 0; i < TILE; i++)
            sum = sum + left[local.y][i] * right[i][local.x];
        GroupMemoryBarrierWithGroupSync();
    }
    if (at.y < sizes.m && at.x < sizes.n)
        c[at.y * sizes.n + at.x] = sum;
}
