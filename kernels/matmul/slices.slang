// A tile's product on any device's cooperative matrices. Both operands pass through shared memory,
// a slice at a time, while the next STAGES slices are on their way in registers.
module slices;
__exported import fragments;
using namespace linalg;

static const int SLICES_SIZE = SliceA.SIZE + SliceB.SIZE;
groupshared uint4 memory[SLICES_SIZE > STRIPS_SIZE ? SLICES_SIZE : STRIPS_SIZE];

// One thread's share of a slice of both operands.
public struct Stages<T : INumber, W : IReadable>
{
    public typealias A = Stage<T, A_ALONG_K, TILE_M, THREADS, InOrder>;
    typealias B = Stage<W, B_ALONG_K, TILE_N, THREADS, InOrder>;
    public A a;
    B b;

    __init(uint thread)
    {
        a = A(thread);
        b = B(thread);
    }

    [mutating]
    void fetch<U : IElement>(Tile<T, W, U> tile, uint k)
    {
        a.fetch(tile.a, tile.within(k));
        b.fetch(tile.b, tile.within(k));
    }

    void share()
    {
        publish<T>(a, memory, 0);
        publish<T>(b, memory, SliceA.SIZE);
    }
}

// Fetches the first STAGES slices.
public Stages<T, W>[STAGES] fetchFirst<T : INumber, W : IReadable, U : IElement>(
    Tile<T, W, U> tile, uint thread)
{
    Stages<T, W> ahead[STAGES];
    [ForceUnroll] for (int s = 0; s < STAGES; s++)
    {
        ahead[s] = Stages<T, W>(thread);
        ahead[s].fetch(tile, s * TILE_K);
    }
    return ahead;
}

// A patch's operands, `step` matrices into its part of the slices in shared memory.
Step<T, ACROSS> loadStep<T : INumber>(Place place, int step)
{
    Step<T, ACROSS> result;
    [ForceUnroll] for (int i = 0; i < DOWN; i++)
    {
        let at = SliceA.at(place.row, place.k) + SliceA.at(i * SIDE, step * SIDE);
        result.a[i] = A_ALONG_K ? FragmentA<T>.Load<BY_ROWS>(memory, at, SliceA.STRIDE)
                                : FragmentA<T>.Load<BY_COLUMNS>(memory, at, SliceA.STRIDE);
    }
    [ForceUnroll] for (int j = 0; j < ACROSS; j++)
        result.b[j] = loadB<T>(memory, SliceA.SIZE, place, j, step);
    return result;
}

// Makes the tile and writes it. `ahead` comes with the first slices.
[ForceInline]
public void multiply<T : INumber, W : IReadable, U : IElement>(
    Tile<T, W, U> tile, inout Stages<T, W> ahead[STAGES], uint thread)
{
    ahead[0].share();

    // Products lag one step behind their loads, so that there is work to do right after a barrier.
    // [loop] keeps the driver from unrolling until its registers spill.
    let place = Place(thread);
    var patch = Patch();
    Step<T, ACROSS> loaded;
    loaded.clear();
    [loop] for (uint k = 0; k < tile.depth; k += STAGES * TILE_K)
        [ForceUnroll] for (int s = 0; s < STAGES; s++)
        {
            ahead[s].fetch(tile, k + (STAGES + s) * TILE_K);
            GroupMemoryBarrierWithGroupSync();
            [ForceUnroll] for (int step = 0; step < STEPS; step++)
            {
                let ready = loaded;
                loaded = loadStep<T>(place, step);
                ready.addTo(patch, 0);
                if (STAGES == 1) // with more, the order of loads is best left to the driver
                    fence();
            }
            GroupMemoryBarrierWithGroupSync();
            ahead[(s + 1) % STAGES].share();
        }
    loaded.addTo(patch, 0);
    patch.store(tile.c, place, memory);
}
