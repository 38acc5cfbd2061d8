// A slice of an operand on its way from device memory to shared memory.
module stage;
import product;

// The order in which a slice's k are kept: any serves, if A and B agree on it. It must permute the
// bits of the position, so that k(x + y) = k(x) + k(y) where x and y have none in common.
public interface IOrder
{
    static uint k(uint position);
}

public struct InOrder : IOrder
{
    public static uint k(uint position) { return position; }
}

// One thread's share of a slice of LINES x TILE_K. The slice keeps the rows that it has in memory:
// lines, or else k, which are then fetched in `Order`.
public struct Stage<T : IReadable, bool ALONG_K, int LINES, int THREADS, Order : IOrder>
{
    static const int SIZE = Packet<T>.SIZE;
    static const int ROWS = ALONG_K ? LINES : TILE_K;
    static const int WIDTH = (ALONG_K ? TILE_K : LINES) / SIZE;
    public static const int COUNT = (ROWS * WIDTH + THREADS - 1) / THREADS;

    // Packet i has the row, and the place in that row, start + step(i).
    public uint2 start;
    public Packet<T> packets[COUNT];

    public static uint2 step(int i) { return uint2(i * THREADS / WIDTH, i * THREADS % WIDTH); }

    // The last threads may lack their last packet.
    public bool has(int i)
    {
        return (i + 1) * THREADS <= ROWS * WIDTH || start.x + step(i).x < ROWS;
    }

    public __init(uint thread)
    {
        static_assert(WIDTH > 0, "a slice's rows must hold at least one packet");
        var row = thread / WIDTH;
        // Eight neighbours write to shared memory together. Two short rows share no bank there if
        // they are four apart.
        if (WIDTH == 4 && ROWS >= 8 && THREADS >= 32)
            row = row / 8 * 8 + row % 2 * 4 + row % 8 / 2;
        start = uint2(row, thread % WIDTH);
        packets = {};
    }

    [mutating]
    public void fetch(Operand<T, ALONG_K> from, uint k)
    {
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
        {
            if (!has(i))
                continue;
            let at = start * uint2(1, SIZE);
            let by = step(i) * uint2(1, SIZE);
            packets[i] = ALONG_K ? from.load(at.x, k + at.y, by.x, by.y)
                                 : from.load(at.y, k + Order.k(at.x), by.y, Order.k(by.x));
        }
    }
}
