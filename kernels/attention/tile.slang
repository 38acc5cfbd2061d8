// The tiled kernels keep some rows of a head in registers, and stream two other heads past them,
// through shared memory. This is the streaming. The arithmetic comes from `plain` or `cooperative`,
// which define the same names:
//
//     Place     which rows and columns of the scores a thread has: OWN_ROWS x OWN_COLUMNS of them
//     Held      rows in registers. `times` multiplies them by the transpose of a tile
//     Sums      results for those rows. `add` multiplies weights by a tile, and adds that
module tile;
__exported import operands;

public extern static const int THREADS = 128;
public extern static const int TILE = 64;  // the rows of a tile
public extern static const int DEPTH = 64; // SIZE, padded with zeros to what the method needs
public extern static const int PACKET = 8; // the elements in 16 bytes

// LANES threads form a team, which holds BLOCKS blocks of SIDE rows.
public extern static const int LANES = 32;
public extern static const int BLOCKS = 1;
public extern static const int SIDE = 16;
public static const int TEAMS = THREADS / LANES, TEAM_ROWS = BLOCKS * SIDE;
public static const int GROUP_ROWS = TEAMS * TEAM_ROWS;

// For `cooperative`: whether it takes the layout of a matrix to be NVIDIA's.
public extern static const bool DIRECT = false;
// With that, how many of a team's held matrices are kept in shared memory, for lack of registers.
public extern static const int SPILLED = 0;

// An odd stride puts neighbouring rows in different banks.
public static const int PACKETS = DEPTH / PACKET, STRIDE = PACKETS + 1;
public static const uint FIRST = 0, SECOND = TILE * STRIDE; // where the two tiles begin
public groupshared uint4 tiles[2 * SECOND];

public uint4 packetAt(uint tile, uint row, uint i) { return tiles[tile + row * STRIDE + i]; }

// The blocks of GROUP_ROWS that cover `rows`.
public uint blocksOf(uint rows) { return (rows + GROUP_ROWS - 1) / GROUP_ROWS; }

// A thread's share of a tile, on its way to shared memory.
public struct Stage
{
    static const int ROWS = THREADS / PACKETS, COUNT = (TILE + ROWS - 1) / ROWS;
    uint4 packets[COUNT];

    static bool has(uint thread, int i)
    {
        let busy = THREADS % PACKETS == 0 || thread < ROWS * PACKETS;
        return busy && ((i + 1) * ROWS <= TILE || thread / PACKETS + i * ROWS < TILE);
    }

    // `whole` promises that the head has all the tile's rows.
    [ForceInline]
    public static Stage fetch<T : IElement>(
        Head<T> head, uint first, uint thread, bool whole = false)
    {
        static_assert(PACKET == Head<T>.PER_PACKET && ROWS > 0, "a row must fit the threads");
        let row = first + thread / PACKETS;
        Stage stage;
        stage.packets = {};
        if (ALIGNED && SIZE == DEPTH && (whole || first + TILE <= head.rows))
        {
            // A whole tile needs no tests, and its packets lie at fixed distances.
            let pitch = head.stride / PACKET;
            let start = (uint4*)head.data + (row * pitch + thread % PACKETS);
            [ForceUnroll] for (int i = 0; i < COUNT; i++)
                if (has(thread, i))
                    stage.packets[i] = loadAligned<16>(start + i * ROWS * pitch);
            return stage;
        }
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
            if (has(thread, i))
                stage.packets[i] = head.packet(row + i * ROWS, thread % PACKETS);
        return stage;
    }

    public void share(uint tile, uint thread)
    {
        let start = tile + thread / PACKETS * STRIDE + thread % PACKETS;
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
            if (has(thread, i))
                tiles[start + i * ROWS * STRIDE] = packets[i];
    }
}

// Combines a value over each aligned run of COUNT lanes.
public float acrossLanes<int COUNT, F : IFunc<float, float, float>>(float value, F combine)
{
    [ForceUnroll] for (int apart = 1; apart < COUNT; apart *= 2)
        value = combine(value, WaveReadLaneAt(value, WaveGetLaneIndex() ^ apart));
    return value;
}
