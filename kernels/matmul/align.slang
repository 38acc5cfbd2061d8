// Copies matrices so that each row is whole, aligned packets, filled up with zeros. For a large
// product that costs far less than reading an operand element by element, over and over.
import matrix;

static const uint THREADS = 128;

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : INumber>(
    uniform Batch<T> source, uniform T* target, uniform uint count, uniform uint rows,
    uniform uint columns, uint2 id: SV_DispatchThreadID)
{
    static const int SIZE = Packet<T>.SIZE;
    let width = (columns + SIZE - 1) / SIZE;
    let packets = rows * width;
    for (uint item = id.y; item < count; item += MAX_GROUPS)
        for (uint packet = id.x; packet < packets; packet += MAX_GROUPS * THREADS)
        {
            let row = source.item(item) + packet / width * source.stride;
            T elements[SIZE];
            [ForceUnroll] for (int i = 0; i < SIZE; i++)
            {
                let column = packet % width * SIZE + i;
                elements[i] = column < columns ? row[column] : T.fromFloat(0);
            }
            let address = (uint4*)target + (uint64_t(item) * packets + packet);
            storeAligned<16>(address, bit_cast<uint4>(elements));
        }
}
