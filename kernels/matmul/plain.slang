// The matmul for any device and type. Slices pass through shared memory as floats, and each thread
// keeps a patch of sums in registers.
import product;
import stage;

// A patch is made of blocks of 4 x 4, spread over the tile so that neighbours read neighbours.
static const int THREADS = PATCHES;
static const int PATCHES_M = TILE_M / PATCH_M;

// Two slices of each operand, as [k][line]: one is read while the other is written.
static const int A_STRIDE = TILE_M / 4 + 1;
static const int B_STRIDE = TILE_N / 4 + 1;
static const int B_START = 2 * TILE_K * A_STRIDE;
groupshared float4 memory[B_START + 2 * TILE_K * B_STRIDE];

// Puts a thread's packets in the slice that begins at memory[slice].
void publish<T : IReadable, bool ALONG_K, int LINES, int TEAM>(
    Stage<T, ALONG_K, LINES, TEAM, InOrder> stage, uint slice)
{
    static const int SIZE = Packet<T>.SIZE;
    static const int STRIDE = LINES / 4 + 1;
    [ForceUnroll] for (int i = 0; i < stage.COUNT; i++)
    {
        if (!stage.has(i))
            continue;
        let packet = stage.packets[i];
        let row = stage.start.x + stage.step(i).x;
        let column = (stage.start.y + stage.step(i).y) * SIZE;
        if (ALONG_K)
            [ForceUnroll] for (int e = 0; e < SIZE; e++)
                memory[slice + (column + e) * STRIDE + row / 4][row % 4] = packet.widen(e);
        else
            [ForceUnroll] for (int e = 0; e < SIZE; e += 4)
                memory[slice + row * STRIDE + (column + e) / 4] = float4(
                    packet.widen(e), packet.widen(e + 1), packet.widen(e + 2), packet.widen(e + 3));
    }
}

// A thread's operands for one k.
struct Step
{
    float4 a[PATCH_M / 4];
    float4 b[PATCH_N / 4];

    __init(uint k, uint y, uint x)
    {
        [ForceUnroll] for (int i = 0; i < PATCH_M / 4; i++)
            a[i] = memory[k * A_STRIDE + y + i * PATCHES_M];
        [ForceUnroll] for (int j = 0; j < PATCH_N / 4; j++)
            b[j] = memory[B_START + k * B_STRIDE + x + j * PATCHES_N];
    }
}

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : IReadable, W : IReadable, U : IElement>(
    uniform Product<T, W, U> product, uniform ConstantBuffer<Extras<W>> extras,
    uint2 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    static_assert(PATCH_M >= 4 && PATCH_N >= 4, "a patch must hold at least one block");
    Tile<T, W, U> tile;
    if (!product.find(group, readExtras(extras), tile))
        return;

    var a = Stage<T, A_ALONG_K, TILE_M, THREADS, InOrder>(thread);
    var b = Stage<W, B_ALONG_K, TILE_N, THREADS, InOrder>(thread);
    a.fetch(tile.a, 0);
    b.fetch(tile.b, 0);
    publish(a, 0);
    publish(b, B_START);
    GroupMemoryBarrierWithGroupSync();

    // Operands are read one k before they are used. `first` is the current slice's first k.
    let y = thread / PATCHES_N;
    let x = thread % PATCHES_N;
    float4 sums[PATCH_M][PATCH_N / 4] = {};
    var loaded = Step(0, y, x);
    uint first = 0;
    for (uint k = 0; k < tile.depth; k += TILE_K)
    {
        a.fetch(tile.a, tile.within(k + TILE_K));
        b.fetch(tile.b, tile.within(k + TILE_K));
        [ForceUnroll] for (int step = 1; step <= TILE_K; step++)
        {
            if (step == TILE_K)
            {
                first ^= TILE_K;
                publish(a, first * A_STRIDE);
                publish(b, B_START + first * B_STRIDE);
                GroupMemoryBarrierWithGroupSync();
            }
            let ready = loaded;
            loaded = Step(first + step % TILE_K, y, x);
            [ForceUnroll] for (int i = 0; i < PATCH_M; i++)
                [ForceUnroll] for (int j = 0; j < PATCH_N / 4; j++)
                    sums[i][j] = fma(float4(ready.a[i / 4][i % 4]), ready.b[j], sums[i][j]);
        }
    }

    [ForceUnroll] for (int i = 0; i < PATCH_M; i++)
        [ForceUnroll] for (int j = 0; j < PATCH_N / 4; j++)
        {
            let row = (y + i / 4 * PATCHES_M) * 4 + i % 4;
            let block = sums[i][j];
            tile.c.store<4>(row, (x + j * PATCHES_N) * 4, { block.x, block.y, block.z, block.w });
        }
}
