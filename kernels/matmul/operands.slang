// The operands of the direct matmul on their way from device memory, a slice at a time. Both arrive
// with k in the order in which the lanes take it: A in registers, and B in shared memory.
module operands;
import fragments;
import lanes;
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
        return shares[i][step / REACH].fragment<T, USE_A>(step % REACH);
    }
}

// A thread's share of the tile's columns of B. Where each k is a row in memory, the rows are simply
// fetched in order. Otherwise the subgroups make matrices, as they do of A, and store those.
public struct Columns<T : INumber, W : IReadable>
{
    static const int SHARES = TILE_N / SIDE * PARTS * DEEP;
    static const int SUBGROUPS = THREADS / LANES;
    static const int COUNT = (SHARES + SUBGROUPS - 1) / SUBGROUPS;

    Stage<W, B_ALONG_K, TILE_N, THREADS, LaneOrder> rows;
    Share<W> shares[COUNT];
    uint thread;

    public __init(uint thread)
    {
        rows = Stage<W, B_ALONG_K, TILE_N, THREADS, LaneOrder>(thread);
        shares = {};
        this.thread = thread;
    }

    // Share i has SIDE columns from `column` on, and is `deep` packets into the part that starts at
    // `k`. False where the slice has no such share.
    bool locate(int i, out uint column, out uint k, out uint deep)
    {
        let index = thread / LANES * COUNT + i;
        column = index / DEEP / PARTS * SIDE;
        k = index / DEEP % PARTS * PART_K;
        deep = index % DEEP;
        return SHARES % SUBGROUPS == 0 || index < SHARES;
    }

    [mutating]
    public void fetch(Operand<W, B_ALONG_K> b, uint slice)
    {
        if (!B_ALONG_K)
        {
            rows.fetch(b, slice);
            return;
        }
        uint column, k, deep;
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
        {
            if (!locate(i, column, k, deep))
                continue;
            let start = uint2(column, slice + k) + Share<W>.start(thread % LANES);
            [ForceUnroll] for (int p = 0; p < Share<W>.COUNT; p++)
            {
                let step = Share<W>.step(p, deep);
                shares[i].packets[p] = b.load(start.x, start.y, step.x, step.y);
            }
        }
    }

    // Puts the share in the slice that begins at memory[slice].
    [ForceInline]
    public void store<int N>(__ref groupshared uint4[N] memory, uint slice)
    {
        if (!B_ALONG_K)
        {
            publish<T>(rows, memory, slice);
            return;
        }
        uint column, k, deep;
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
            if (locate(i, column, k, deep))
                [ForceUnroll] for (int step = 0; step < REACH; step++)
                {
                    let at = slice + SliceB.at(column, k + (deep * REACH + step) * SIDE);
                    shares[i].fragment<T, USE_B>(step).Store<BY_COLUMNS>(memory, at, SliceB.STRIDE);
                }
    }
}
