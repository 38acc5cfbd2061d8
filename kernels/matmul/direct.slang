// The fastest matmul for large tiles of 16-bit types. A goes from device memory straight into the
// elements of cooperative matrices. Only B passes through shared memory, which leaves room there
// for two deep slices, and so takes one barrier for each. It needs an A that runs along k, and it
// leans on the driver's layout of a matrix, which each group tests first.
import fragments;
import lanes;
using namespace linalg;

typealias SliceB = Slice<B_ALONG_K, TILE_N>;
groupshared uint4 memory[2 * SliceB.SIZE > STRIPS_SIZE ? 2 * SliceB.SIZE : STRIPS_SIZE];

// A subgroup takes a slice in turns, each with two matrices of B: side by side, or else one behind
// the other, where they come from the same packets.
static const int TURN_K = B_ALONG_K ? 2 : 1;
static const int TURN_N = 2 / TURN_K;
static const int TURNS = STEPS * ACROSS / 2;

// A lane's share of its patch's rows of A, for one slice.
struct Rows<T : INumber>
{
    static const int COUNT = DOWN * Share<T>.COUNT * DEEP;
    Share<T> shares[DOWN][DEEP];

    // Fetches one of the COUNT packets.
    [mutating]
    void fetch(int index, Operand<T, A_ALONG_K> a, Place place, uint k)
    {
        let deep = index % DEEP;
        let packet = index / DEEP % Share<T>.COUNT;
        let i = index / DEEP / Share<T>.COUNT;
        let start = uint2(place.row, place.k + k) + Share<T>.start(place.lane);
        let step = Share<T>.step(packet, deep);
        shares[i][deep].packets[packet] = a.load(start.x, start.y, i * SIDE + step.x, step.y);
    }

    FragmentA<T> fragment(int i, int step)
    {
        return shares[i][step / REACH].fragment<CoopMatMatrixUse.MatrixA>(step % REACH);
    }
}

// Matrix j of a patch's columns, `step` matrices into its part of the slice at memory[slice].
FragmentB<T> fragmentOfB<T : INumber>(uint slice, Place place, int j, int step)
{
    let corner = slice + SliceB.at(place.column, place.k);
    if (!B_ALONG_K)
    {
        // These rows were fetched in the order in which A's lanes take k.
        let at = corner + SliceB.at(j * SIDE, step * SIDE);
        return FragmentB<T>.Load<BY_ROWS>(memory, at, SliceB.STRIDE);
    }
    Share<T> share;
    let start = Share<T>.start(place.lane);
    let first = corner + SliceB.at(start.x, start.y);
    [ForceUnroll] for (int i = 0; i < Share<T>.COUNT; i++)
    {
        let by = Share<T>.step(i, step / REACH);
        share.packets[i].bits = memory[first + SliceB.at(j * SIDE + by.x, by.y)];
    }
    return share.fragment<CoopMatMatrixUse.MatrixB>(step % REACH);
}

// A patch's operands for one turn.
struct Turn<T : INumber>
{
    Step<T, TURN_N> steps[TURN_K];

    [mutating]
    void clear()
    {
        [ForceUnroll] for (int s = 0; s < TURN_K; s++)
            steps[s].clear();
    }

    [mutating]
    void load(int turn, Rows<T> rows, uint slice, Place place)
    {
        let first = turn * TURN_N % ACROSS;
        [ForceUnroll] for (int s = 0; s < TURN_K; s++)
        {
            let step = turn * TURN_N / ACROSS * TURN_K + s;
            [ForceUnroll] for (int i = 0; i < DOWN; i++)
                steps[s].a[i] = rows.fragment(i, step);
            [ForceUnroll] for (int j = 0; j < TURN_N; j++)
                steps[s].b[j] = fragmentOfB<T>(slice, place, first + j, step);
        }
    }

    [ForceInline]
    void addTo(inout Patch patch, int turn)
    {
        [ForceUnroll] for (int s = 0; s < TURN_K; s++)
            steps[s].addTo(patch, turn * TURN_N % ACROSS);
    }
}

// For a driver with another layout: slow, but right.
void multiplyByElements<T : INumber, U : INumber, F : IActivation>(Tile<T, U, F> tile, uint thread)
{
    [loop] for (uint index = thread; index < TILE_M * TILE_N; index += THREADS)
    {
        let row = index / TILE_N;
        let column = index % TILE_N;
        if (!tile.c.matrix.holds(row, column))
            continue;
        float sum = 0;
        [loop] for (uint k = 0; k < tile.depth; k++)
            sum += tile.a.element(row, k) * tile.b.element(column, k);
        tile.c.store(row, column, sum);
    }
}

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : INumber, U : INumber, F : IActivation>(
    uniform Product<T, U, F> product, uint2 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    static_assert(DEEP > 0 && ACROSS >= TURN_N, "the tile is too small for this method");
    Tile<T, U, F> tile;
    if (!product.find(group, tile))
        return;

    let place = Place(thread);
    var b = Stage<T, B_ALONG_K, TILE_N, THREADS, LaneOrder>(thread);
    b.fetch(tile.b, 0);
    Rows<T> a;
    [ForceUnroll] for (int i = 0; i < a.COUNT; i++)
        a.fetch(i, tile.a, place, 0);
    if (!layoutHolds<T>(memory, SliceB.SIZE, thread))
    {
        multiplyByElements(tile, thread);
        return;
    }
    publish(b, memory, 0);

    // Products lag one turn behind their loads, so that there is work to do right after a barrier.
    // The next slice of A is fetched a packet in each turn, or at once where turns are few.
    var patch = Patch();
    Turn<T> loaded;
    loaded.clear();
    uint slice = 0;
    [loop] for (uint k = 0; k < tile.depth; k += TILE_K)
    {
        let next = tile.within(k + TILE_K);
        let rows = a;
        b.fetch(tile.b, next);
        GroupMemoryBarrierWithGroupSync();
        [ForceUnroll] for (int turn = 0; turn < TURNS; turn++)
        {
            if (turn > 0)
                fence();
            [ForceUnroll] for (int i = 0; i < a.COUNT; i++)
                if (turn == (TURNS >= 2 * a.COUNT ? i : 0))
                    a.fetch(i, tile.a, place, next);
            let ready = loaded;
            loaded.load(turn, rows, slice, place);
            ready.addTo(patch, turn + TURNS - 1);
        }
        slice ^= SliceB.SIZE;
        publish(b, memory, slice);
    }
    loaded.addTo(patch, TURNS - 1);
    patch.store(tile.c, place, memory);
}
