// A matrix in device memory, read and written 16 bytes at a time.
module matrix;
__exported import "../element";

// half, BFloat16 or float: the types that cooperative matrices hold, too.
public typealias INumber = IElement & IFloatingPointCoopElement;

// The groups that every device allows in one dimension of a dispatch.
public static const uint MAX_GROUPS = 65535;

// 16 bytes of neighbours in a row: the most that a thread moves with one instruction.
public struct Packet<T : INumber>
{
    public static const int SIZE = 16 / sizeof(T);
    public uint4 bits;

    public __subscript(int i)->T { get { return bit_cast<T[SIZE]>(bits)[i]; } }
    public float widen(int i) { return this[i].toFloat(); }
}

// Rows lie `stride` elements apart. INSIDE promises that no access goes beyond an edge.
public struct Matrix<T : INumber, bool INSIDE>
{
    public T* data;
    public uint rows, columns, stride;

    public bool holds(uint row, uint column) { return INSIDE || row < rows && column < columns; }
    public T* at(uint row, uint column) { return data + (row * stride + column); }

    // The packet at `start + step`, each a row and a column, or zeros beyond the edges. A step that
    // is the same for all threads costs them no register. Rows must be whole, aligned packets.
    public Packet<T> load(uint2 start, uint2 step)
    {
        let address = at(start.x, start.y) + (step.x * stride + step.y);
        var bits = uint4(0);
        if (holds(start.x + step.x, start.y + step.y))
            bits = loadAligned<16>((uint4*)address);
        return { bits };
    }

    // Rounds and writes QUADS x 4 neighbours, but none beyond the edges. ALIGNED promises that rows
    // are whole, aligned packets.
    public void store<bool ALIGNED, int QUADS>(uint row, uint column, float4 values[QUADS])
    {
        static const int SIZE = Packet<T>.SIZE;
        let address = at(row, column);
        if (!ALIGNED || 4 * QUADS < SIZE)
        {
            for (int i = 0; i < 4 * QUADS && holds(row, column + i); i++)
                address[i] = T.fromFloat(values[i / 4][i % 4]);
            return;
        }
        [ForceUnroll] for (int first = 0; first < 4 * QUADS; first += SIZE)
        {
            var bits = uint4(0);
            [ForceUnroll] for (int word = 0; word < 4; word++)
            {
                let low = first + word * SIZE / 4;
                let high = low + SIZE / 4 - 1;
                bits[word] = T.pack(values[low / 4][low % 4], values[high / 4][high % 4]);
            }
            if (holds(row, column + first))
                storeAligned<16>((uint4*)(address + first), bits);
        }
    }
}

// Matrices of one shape in a buffer. All three distances count elements.
public struct Batch<T>
{
    public T* data;
    public uint64_t offset, batch_stride;
    public uint stride;

    public T* item(uint index) { return data + (offset + index * batch_stride); }
}
