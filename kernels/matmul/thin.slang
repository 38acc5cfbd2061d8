// The matmul for a result of very few rows or columns, whose speed is that of memory. Operands go
// straight to registers. Each thread takes one packet's depth of a slice, for one patch, and the
// group adds up these parts at the end.
import product;

static const int THREADS = PATCHES * PARTS;

// The parts within a team, which is normally a subgroup, are added up in registers. The teams' sums
// then meet in shared memory.
static const int TEAM = THREADS < LANES ? THREADS : PATCHES > LANES ? PATCHES : LANES;
groupshared float memory[THREADS / TEAM][TILE_M * TILE_N];

// DEPTH elements of each of LINES lines of an operand.
struct Block<T : IReadable, bool ALONG_K, int LINES, int DEPTH>
{
    static const int SIZE = Packet<T>.SIZE;
    static const int COUNT = LINES * DEPTH / SIZE;
    Packet<T> packets[COUNT];

    __init(Operand<T, ALONG_K> from, bool aligned, uint line, uint k)
    {
        static_assert(ALONG_K || LINES == SIZE, "a patch must be one packet wide");
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
        {
            let step = ALONG_K ? uint2(i % LINES, i / LINES * SIZE) : uint2(0, i);
            packets[i] = aligned ? from.load(line, k, step.x, step.y)
                                 : from.gather(line + step.x, k + step.y);
        }
    }

    float element(int line, int k)
    {
        return ALONG_K ? packets[k / SIZE * LINES + line].widen(k % SIZE) : packets[k].widen(line);
    }
}

float addTeam(float sum)
{
    [ForceUnroll] for (int apart = PATCHES; apart < TEAM; apart *= 2)
        sum += WaveShuffle(sum, WaveGetLaneIndex() ^ apart);
    return sum;
}

// The threads take turns at the tile's elements of C.
static const int ELEMENTS = TILE_M * TILE_N / SUMS_PER_ELEMENT;

Terms<U, 1> fetchTerms<U : IElement>(Result<U> c, uint element)
{
    let index = element * SUMS_PER_ELEMENT;
    Terms<U, 1> terms = {};
    if (element < ELEMENTS)
        terms = c.fetch<1>(index / TILE_N, index % TILE_N);
    return terms;
}

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : IReadable, W : IReadable, U : IElement>(
    uniform Product<T, W, U> product, uniform ConstantBuffer<Extras<W>> extras,
    uint2 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    static const int DEPTH = Packet<T>.SIZE > Packet<W>.SIZE ? Packet<T>.SIZE : Packet<W>.SIZE;
    static_assert(PARTS * DEPTH == TILE_K, "each part of a slice must be one packet deep");
    Tile<T, W, U> tile;
    if (!product.find(group, readExtras(extras), tile))
        return;

    var terms = fetchTerms(tile.c, thread);
    let part = thread / PATCHES;
    let row = thread % PATCHES / PATCHES_N * PATCH_M;
    let column = thread % PATCHES_N * PATCH_N;
    float sums[PATCH_M][PATCH_N] = {};
    [loop] for (uint first = part * DEPTH; first < tile.depth; first += STAGES * TILE_K)
        [ForceUnroll] for (int s = 0; s < STAGES; s++)
        {
            let k = first + s * TILE_K;
            let b = Block<W, B_ALONG_K, PATCH_N, DEPTH>(tile.b, true, column, k);
            let a = Block<T, A_ALONG_K, PATCH_M, DEPTH>(tile.a, A_ALIGNED, row, k);
            [ForceUnroll] for (int e = 0; e < DEPTH; e++)
                [ForceUnroll] for (int i = 0; i < PATCH_M; i++)
                    [ForceUnroll] for (int j = 0; j < PATCH_N; j++)
                        sums[i][j] = fma(a.element(i, e), b.element(j, e), sums[i][j]);
        }

    [ForceUnroll] for (int i = 0; i < PATCH_M; i++)
        [ForceUnroll] for (int j = 0; j < PATCH_N; j++)
        {
            let sum = addTeam(sums[i][j]);
            if (thread % TEAM < PATCHES)
                memory[thread / TEAM][(row + i) * TILE_N + column + j] = sum;
        }
    GroupMemoryBarrierWithGroupSync();
    for (uint element = thread; element < ELEMENTS; element += THREADS)
    {
        let index = element * SUMS_PER_ELEMENT;
        float totals[SUMS_PER_ELEMENT] = {};
        for (int team = 0; team < THREADS / TEAM; team++)
            [ForceUnroll] for (int i = 0; i < SUMS_PER_ELEMENT; i++)
                totals[i] += memory[team][index + i];
        tile.c.store(terms, totals);
        if (ELEMENTS > THREADS)
            terms = fetchTerms(tile.c, element + THREADS);
    }
}
