// The operands of the direct matmul on their way from device memory, a slice at a time. Both arrive
// with k in the order in which the lanes take it: A in registers, and B in shared memory.
module operands;
import fragments;
import lanes;
import runs;
using namespace linalg;

// A lane's share of its patch's rows of A.
public struct Rows<T : INumber>
{
    public static const int COUNT = DOWN * Share<T>.COUNT * DEEP;
    Share<T> shares[DOWN][DEEP];

    // The cache serves eight lanes at a time, which read from two rows, and so from the same banks.
    // To avoid that, the last four take each pair of packets in reverse order.
    static bool reverses(Place place) { return DEEP > 1 && place.lane / 4 % 2 == 1; }

    // Fetches one of the COUNT packets.
    [mutating]
    public void fetch(int index, Operand<T, A_ALONG_K> a, Place place, uint k)
    {
        let deep = index % DEEP;
        let packet = index / DEEP % Share<T>.COUNT;
        let i = index / DEEP / Share<T>.COUNT;
        let start = uint2(place.row, place.k + k) + Share<T>.start(place.lane);
        let pair = Share<T>.step(packet, deep / 2 * 2);
        let within = Share<T>.step(0, deep % 2).y ^ (reverses(place) ? Share<T>.step(0, 1).y : 0);
        shares[i][deep].packets[packet] =
            a.load(start.x, start.y + within, i * SIDE + pair.x, pair.y);
    }

    [mutating]
    public void fetchAll(Operand<T, A_ALONG_K> a, Place place, uint k)
    {
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
            fetch(i, a, place, k);
    }

    // Undoes the reversal, which `fragment` needs.
    public Rows<T> inOrder(Place place)
    {
        var rows = this;
        [ForceUnroll] for (int i = 0; i < DOWN; i++)
            [ForceUnroll] for (int deep = 0; deep < DEEP; deep++)
                [ForceUnroll] for (int p = 0; p < Share<T>.COUNT; p++)
                    rows.shares[i][deep].packets[p].bits =
                        select(bool4(reverses(place)), shares[i][(deep ^ 1) % DEEP].packets[p].bits,
                               shares[i][deep].packets[p].bits);
        return rows;
    }

    public FragmentA<T> fragment(int i, int step)
    {
        return shares[i][step / REACH].fragment<T>(step % REACH);
    }
}

// Where each k of B is a row in memory, a slice simply holds those rows, in order. Otherwise the
// threads fetch shares, each on behalf of some lane, and it holds a matrix as a packet to a lane.
static const int SHARES = TILE_N / OWN_LINES * TILE_K / 8;
public static const int COLUMNS_SIZE = B_ALONG_K ? SHARES * OWN_LINES : SliceB.SIZE;

// Where a share of B belongs. Neighbours in their numbering are neighbours in memory.
struct Spot
{
    uint matrix, step, lane, k;

    __init(uint share)
    {
        static const int WIDTH = TILE_K / 8;
        matrix = share / WIDTH / LANES_LINE;
        step = share % WIDTH / (DEEP * LANES_K) * STEPS + share % DEEP * REACH;
        lane = share / WIDTH % LANES_LINE * LANES_K + share / DEEP % LANES_K;
        k = share % WIDTH * 8;
    }
}

// A packet's place in a slice. Neighbours that write one lane of two matrices would meet in a bank,
// so every other pair of steps has its lanes in another order.
uint placeOf(uint matrix, uint step, uint lane)
{
    return (matrix * PARTS * STEPS + step) * LANES + (lane ^ step / REACH % DEEP % 2 * 4);
}

// A thread's part of a slice of the tile's columns of B.
public struct Columns<T : INumber, W : IReadable>
{
    static const int COUNT = (SHARES + THREADS - 1) / THREADS;

    Stage<W, B_ALONG_K, TILE_N, THREADS, LaneOrder> rows;
    Share<W> shares[COUNT];
    uint thread;

    public __init(uint thread)
    {
        rows = Stage<W, B_ALONG_K, TILE_N, THREADS, LaneOrder>(thread);
        shares = {};
        this.thread = thread;
    }

    // Its share i is number thread + i * THREADS. The two terms have no bit in common, so the
    // share's spot is the sum of theirs, of which the second is a constant.
    bool has(int i) { return (i + 1) * THREADS <= SHARES || thread + i * THREADS < SHARES; }

    [mutating]
    public void fetch(Operand<W, B_ALONG_K> b, uint slice)
    {
        if (!B_ALONG_K)
        {
            rows.fetch(b, slice);
            return;
        }
        let own = Spot(thread);
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
        {
            let further = Spot(i * THREADS);
            if (has(i))
                [ForceUnroll] for (int p = 0; p < OWN_LINES; p++)
                    shares[i].packets[p] = b.load(columnOf(own.matrix, own.lane, 0), slice + own.k,
                                                  columnOf(further.matrix, further.lane, p), 0);
        }
    }

    // Puts it in the slice that begins at memory[slice].
    [ForceInline]
    public void store<int N>(__ref groupshared uint4[N] memory, uint slice)
    {
        if (!B_ALONG_K)
        {
            publish<T>(rows, memory, slice);
            return;
        }
        let own = Spot(thread);
        let start = slice + placeOf(own.matrix, own.step, own.lane);
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
        {
            let further = Spot(i * THREADS);
            if (has(i))
                [ForceUnroll] for (int step = 0; step < REACH; step++)
                    memory[start + placeOf(further.matrix, step, further.lane)] =
                        shares[i].pack<T>(step);
        }
    }

    // Matrix j of the tile's columns, `step` matrices into the subgroup's part of that slice.
    [ForceInline]
    public static FragmentB<T> load<int N>(
        __ref groupshared uint4[N] memory, uint slice, Place place, int j, int step)
    {
        if (!B_ALONG_K)
            return loadB<T>(memory, slice, place, j, step);
        return unpack<T>(memory[slice + place.part * STEPS * LANES + placeOf(j, step, place.lane)]);
    }
}
