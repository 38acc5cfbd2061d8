// The fastest matmul for large tiles of 16-bit types. A goes from device memory straight into the
// elements of cooperative matrices. Only B passes through shared memory, which leaves room there
// for two deep slices, and so takes one barrier for each. It needs an A that runs along k, and it
// leans on the driver's layout of a matrix, which each group tests first.
import fragments;
import lanes;
import operands;
import runs;

groupshared uint4 memory[2 * COLUMNS_SIZE > STRIPS_SIZE ? 2 * COLUMNS_SIZE : STRIPS_SIZE];

// A subgroup takes a slice in turns, each with two matrices of B that lie side by side.
static const int TURNS = STEPS * ACROSS / 2;
int firstOf(int turn) { return turn * 2 % ACROSS; }

Step<T, 2> loadTurn<T : INumber, W : IReadable>(int turn, Rows<T> rows, uint slice, Place place)
{
    let step = turn * 2 / ACROSS;
    Step<T, 2> result;
    [ForceUnroll] for (int i = 0; i < DOWN; i++)
        result.a[i] = rows.fragment(i, step);
    [ForceUnroll] for (int j = 0; j < 2; j++)
        result.b[j] = Columns<T, W>.load(memory, slice, place, firstOf(turn) + j, step);
    return result;
}

// A subgroup's patch of the tile. `a` and `b` come with the first slice.
[ForceInline]
Patch multiply<T : INumber, W : IReadable, U : IElement>(
    Tile<T, W, U> tile, Place place, inout Rows<T> a, inout Columns<T, W> b)
{
    // Products lag one turn behind their loads, so that there is work to do right after a barrier.
    // The next slice of A is fetched a packet in each turn, or before them where turns are few.
    // With two STAGES to a trip, the driver need not copy a fetched slice to other registers.
    static const bool SPREAD = 2 * TURNS >= 3 * Rows<T>.COUNT;
    var patch = Patch();
    Step<T, 2> loaded;
    loaded.clear();
    uint slice = 0;
    b.store(memory, slice);
    [loop] for (uint k = 0; k < tile.depth; k += STAGES * TILE_K)
        [ForceUnroll] for (int s = 1; s <= STAGES; s++)
        {
            let next = tile.within(k + s * TILE_K);
            let rows = a.inOrder(place);
            b.fetch(tile.b, next);
            if (!SPREAD)
                a.fetchAll(tile.a, place, next);
            GroupMemoryBarrierWithGroupSync();
            [ForceUnroll] for (int turn = 0; turn < TURNS; turn++)
            {
                if (turn > 0)
                    fence();
                let ready = loaded;
                loaded = loadTurn<T, W>(turn, rows, slice, place);
                if (SPREAD && turn < a.COUNT)
                    a.fetch(turn % a.COUNT, tile.a, place, next);
                ready.addTo(patch, firstOf(turn + TURNS - 1));
            }
            slice ^= COLUMNS_SIZE;
            b.store(memory, slice);
        }
    loaded.addTo(patch, firstOf(TURNS - 1));
    return patch;
}

// For a driver with another layout: slow, but right.
void multiplyByElements<T : INumber, W : IReadable, U : IElement>(Tile<T, W, U> tile, uint thread)
{
    [loop] for (uint index = thread; index < TILE_M * TILE_N / SUMS_PER_ELEMENT; index += THREADS)
    {
        let row = index * SUMS_PER_ELEMENT / TILE_N;
        let column = index * SUMS_PER_ELEMENT % TILE_N;
        if (!tile.c.holds(row, column))
            continue;
        float sums[SUMS_PER_ELEMENT] = {};
        [loop] for (uint k = 0; k < tile.depth; k++)
            [ForceUnroll] for (int i = 0; i < SUMS_PER_ELEMENT; i++)
                sums[i] += tile.a.element(row, k) * tile.b.element(column + i, k);
        tile.c.store(row, column, sums);
    }
}

bool findNext<T : INumber, W : IReadable, U : IElement>(
    Product<T, W, U> product, Extras<W> extras, inout uint2 group, inout Tile<T, W, U> tile)
{
    group.x += WorkgroupCount().x;
    return PERSISTENT && product.find(group, extras, tile);
}

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : INumber, W : IReadable, U : IElement>(
    uniform Product<T, W, U> product, uniform ConstantBuffer<Extras<W>> extras,
    uint2 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    static_assert(DEEP > 0 && ACROSS >= 2, "the tile is too small for this method");
    Tile<T, W, U> tile;
    if (!product.find(group, readExtras(extras), tile))
        return;

    let place = Place(thread);
    Rows<T> a;
    var b = Columns<T, W>(thread);
    b.fetch(tile.b, 0);
    a.fetchAll(tile.a, place, 0);
    if (!layoutHolds<T>(memory, COLUMNS_SIZE, thread))
    {
        do
            multiplyByElements(tile, thread);
        while (findNext(product, readExtras(extras), group, tile));
        return;
    }
    [loop] for (;;)
    {
        let patch = multiply(tile, place, a, b);
        let c = tile.c;
        let more = findNext(product, readExtras(extras), group, tile);
        if (more)
        {
            b.fetch(tile.b, 0);
            a.fetchAll(tile.a, place, 0);
        }
        if (IN_RUNS)
            storeRuns(patch, c, place);
        else
            patch.store(c, place, memory);
        if (!more)
            return;
        GroupMemoryBarrierWithGroupSync(); // all have done with shared memory
    }
}
