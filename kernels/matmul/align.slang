// Copies matrices so that each row is whole, aligned packets, filled up with zeros. For a large
// product that costs far less than reading an operand element by element, over and over.
import matrix;

static const uint THREADS = 128;

// The `count` matrices have the batch's two axes, the inner one `inner_count` long.
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : IReadable>(
    uniform Batch<T> source, uniform uint64_t outer_stride, uniform T* target, uniform uint count,
    uniform uint inner_count, uniform uint rows, uniform uint columns, uniform uint stride,
    uint2 id: SV_DispatchThreadID)
{
    static const int SIZE = Packet<T>.SIZE;
    let width = (columns + SIZE - 1) / SIZE;
    let packets = rows * width;
    for (uint item = id.y; item < count; item += MAX_GROUPS)
    {
        let start = source.start(uint2(item % inner_count, item / inner_count), outer_stride);
        Matrix<T, false> matrix = { source.data + start, rows, columns, stride };
        for (uint index = id.x; index < packets; index += MAX_GROUPS * THREADS)
        {
            let packet = matrix.gather(uint2(index / width, index % width * SIZE));
            let address = target + (uint64_t(item) * packets + index) * SIZE;
            storeWords<Packet<T>.BYTES>((uint*)address, packet.bits);
        }
    }
}
