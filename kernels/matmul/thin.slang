// The matmul for a result of very few rows or columns, whose speed is that of memory. Operands go
// straight to registers. Each thread takes one packet's depth of a slice, for one patch, and the
// group adds up these parts at the end.
import product;

static const int THREADS = PATCHES * PARTS;
groupshared float memory[PATCH_N][THREADS];

// LINES lines of an operand, one packet deep.
struct Block<T : INumber, bool ALONG_K, int LINES>
{
    static const int COUNT = ALONG_K ? LINES : Packet<T>.SIZE;
    Packet<T> packets[COUNT];

    __init(Operand<T, ALONG_K> from, uint line, uint k)
    {
        static_assert(ALONG_K || LINES == Packet<T>.SIZE, "a patch must be one packet wide");
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
            packets[i] = ALONG_K ? from.load(line, k, i, 0) : from.load(line, k, 0, i);
    }

    float element(int line, int k)
    {
        return ALONG_K ? packets[line].widen(k) : packets[k].widen(line);
    }
}

// Leaves the total of all parts with the first. The upper half hands its sums to the lower.
void addParts(inout float sums[PATCH_N], uint thread)
{
    for (uint lower = THREADS / 2; lower >= PATCHES; lower /= 2)
    {
        if (thread >= lower && thread < 2 * lower)
            [ForceUnroll] for (int j = 0; j < PATCH_N; j++)
                memory[j][thread] = sums[j];
        GroupMemoryBarrierWithGroupSync();
        if (thread < lower)
            [ForceUnroll] for (int j = 0; j < PATCH_N; j++)
                sums[j] += memory[j][thread + lower];
    }
    GroupMemoryBarrierWithGroupSync();
}

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : INumber, U : INumber, F : IActivation>(
    uniform Product<T, U, F> product, uint2 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    static const int DEPTH = Packet<T>.SIZE;
    static_assert(PARTS * DEPTH == TILE_K, "each part of a slice must be one packet deep");
    Tile<T, U, F> tile;
    if (!product.find(group, tile))
        return;

    let part = thread / PATCHES;
    let row = thread % PATCHES / PATCHES_N * PATCH_M;
    let column = thread % PATCHES_N * PATCH_N;
    float sums[PATCH_M][PATCH_N] = {};
    [loop] for (uint k = part * DEPTH; k < tile.depth; k += TILE_K)
    {
        let b = Block<T, B_ALONG_K, PATCH_N>(tile.b, column, k);
        let a = Block<T, A_ALONG_K, PATCH_M>(tile.a, row, k);
        [ForceUnroll] for (int e = 0; e < DEPTH; e++)
            [ForceUnroll] for (int i = 0; i < PATCH_M; i++)
                [ForceUnroll] for (int j = 0; j < PATCH_N; j++)
                    sums[i][j] = fma(a.element(i, e), b.element(j, e), sums[i][j]);
    }

    [ForceUnroll] for (int i = 0; i < PATCH_M; i++)
    {
        addParts(sums[i], thread);
        if (part == 0)
            [ForceUnroll] for (int j = 0; j < PATCH_N; j++)
                tile.c.store(row + i, column + j, sums[i][j]);
    }
}
