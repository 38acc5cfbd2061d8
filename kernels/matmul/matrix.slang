// A matrix in device memory, read and written up to 16 bytes at a time.
module matrix;
__exported import "../element";

// half, BFloat16 or float: the types that cooperative matrices hold, too.
public typealias INumber = IElement & IFloatingPointCoopElement;

// The groups that every device allows in one dimension of a dispatch.
public static const uint MAX_GROUPS = 65535;

// 4, 8 or 16 bytes, from an address that is a multiple of that.
uint4 loadWords<int BYTES>(uint* address)
{
    if (BYTES == 16)
        return loadAligned<16>((uint4*)address);
    return BYTES == 8 ? uint4(loadAligned<8>((uint2*)address), 0, 0) : uint4(*address, 0, 0, 0);
}

// 8 or 16 bytes, likewise.
public void storeWords<int BYTES>(uint* address, uint4 words)
{
    if (BYTES == 16)
        storeAligned<16>((uint4*)address, words);
    else
        storeAligned<8>((uint2*)address, words.xy);
}

// The neighbours in a row that a thread moves with one instruction: 4 floats, or 8 of another type.
public struct Packet<T : IReadable>
{
    public static const int SIZE = sizeof(T) == 4 ? 4 : 8;
    public static const int BYTES = SIZE * sizeof(T);
    static const int PER_WORD = 4 / sizeof(T), BITS = 8 * sizeof(T);
    public uint4 bits;

    public float widen(int i) { return T.unpack(bits[i / PER_WORD], i % PER_WORD); }

    static int shift(int i) { return i % PER_WORD * BITS; }
    public uint get(int i) { return (bits[i / PER_WORD] >> shift(i)) & (~0u >> (32 - BITS)); }

    // Sets an element that is still zero.
    [mutating]
    public void put(int i, uint element) { bits[i / PER_WORD] |= element << shift(i); }

    // The first halves of two packets, an element from each in turn.
    public static Packet<T> interleave(Packet<T> even, Packet<T> odd)
    {
        Packet<T> packet = { uint4(0) };
        [ForceUnroll] for (int i = 0; i < SIZE; i++)
            packet.put(i, i % 2 == 0 ? even.get(i / 2) : odd.get(i / 2));
        return packet;
    }

    // The bits of the same numbers in a 16-bit type N. T must be that type, or int8_t.
    public uint4 bitsAs<N : IElement>()
    {
        var words = bits;
        if (sizeof(T) == 1)
            [ForceUnroll] for (int word = 0; word < SIZE / 2; word++)
                words[word] = N.pack(widen(2 * word), widen(2 * word + 1));
        return words;
    }
}

// COUNT neighbours as memory holds them, so that nothing waits for the load before they are used.
public struct Run<T : IReadable, int COUNT>
{
    public Packet<T> quads[(COUNT + 3) / 4] = {};

    public __subscript(int i) -> float { get { return quads[i / 4].widen(i % 4); } }
}

// Rows lie `stride` elements apart. INSIDE promises that no access goes beyond an edge.
public struct Matrix<T : IReadable, bool INSIDE>
{
    public T* data;
    public uint rows, columns, stride;

    public bool holds(uint row, uint column) { return INSIDE || row < rows && column < columns; }
    public T* at(uint row, uint column) { return data + (row * stride + column); }

    // The first COUNT elements of a packet, from `start + step`, each a row and a column; or zeros
    // beyond the edges. A step that is the same for all threads costs them no register. Rows must
    // be whole, aligned runs of COUNT.
    public Packet<T> load<int COUNT>(uint2 start, uint2 step)
    {
        let address = at(start.x, start.y) + (step.x * stride + step.y);
        var bits = uint4(0);
        if (holds(start.x + step.x, start.y + step.y))
            bits = loadWords<COUNT * sizeof(T)>((uint*)address);
        return { bits };
    }

    // A packet from any place, an element at a time, with zeros beyond the edges.
    public Packet<T> gather(uint2 start)
    {
        Packet<T> packet = { uint4(0) };
        [ForceUnroll] for (int i = 0; i < Packet<T>.SIZE; i++)
            packet.put(i, holds(start.x, start.y + i) ? at(start.x, start.y)[i].toBits() : 0);
        return packet;
    }

    // COUNT neighbours, with zeros beyond the edges. ALIGNED promises whole, aligned runs of 4.
    public Run<T, COUNT> read<bool ALIGNED, int COUNT>(uint row, uint column)
    {
        Run<T, COUNT> run = {};
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
            if (ALIGNED && COUNT >= 4)
            {
                if (i % 4 == 0)
                    run.quads[i / 4] = load<4>(uint2(row, column), uint2(0, i));
            }
            else if (holds(row, column + i))
                run.quads[i / 4].put(i % 4, at(row, column)[i].toBits());
        return run;
    }
}

public extension<T : IElement, bool INSIDE> Matrix<T, INSIDE>
{
    // Rounds and writes COUNT neighbours, but none beyond the edges. ALIGNED promises that rows are
    // whole, aligned packets.
    public void write<bool ALIGNED, int COUNT>(uint row, uint column, float values[COUNT])
    {
        static const int PER_WORD = 4 / sizeof(T);
        static const int RUN = COUNT >= 8 ? Packet<T>.SIZE : 4;
        let address = at(row, column);
        if (ALIGNED && COUNT >= 4)
            [ForceUnroll] for (int first = 0; first + RUN <= COUNT; first += RUN)
            {
                var words = uint4(0);
                [ForceUnroll] for (int word = 0; word < RUN / PER_WORD; word++)
                {
                    let low = first + word * PER_WORD;
                    words[word] = T.pack(values[low], values[low + PER_WORD - 1]);
                }
                if (holds(row, column + first))
                    storeWords<RUN * sizeof(T)>((uint*)(address + first), words);
            }
        else
            for (int i = 0; i < COUNT && holds(row, column + i); i++)
                address[i] = T.fromFloat(values[i]);
    }
}

// Matrices of one shape in a buffer. Distances count elements.
public struct Batch<T>
{
    public T* data;
    public uint64_t offset, batch_stride;

    // Where a matrix begins, by its place along the batch's inner and outer axes.
    public uint64_t start(uint2 item, uint64_t outerStride)
    {
        return offset + item.x * batch_stride + item.y * outerStride;
    }
}
