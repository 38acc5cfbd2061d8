// Brings the user's samples into the type and the row length that a method reads.
import "../element";

static const int THREADS = 128; // which every device allows

struct Rows
{
    uint rows;
    uint columns;  // that hold values
    uint stride;   // of the result, whose other columns are zero
}

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void convert<T : IElement, U : IElement>(uint thread : SV_DispatchThreadID, uniform T* from, uniform U* to, uniform Rows shape)
{
    for (uint i = thread; i < shape.rows * shape.stride; i += WorkgroupCount().x * THREADS)
    {
        let row = i / shape.stride;
        let column = i % shape.stride;
        to[i] = U.fromFloat(column < shape.columns ? from[row * shape.columns + column].toFloat() : 0);
    }
}

// A label that names no class gives NaNs, and so a loss that cannot be overlooked.
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void oneHot<T : __BuiltinIntegerType>(uint thread : SV_DispatchThreadID, uniform T* from, uniform float* to, uniform Rows shape)
{
    for (uint i = thread; i < shape.rows * shape.stride; i += WorkgroupCount().x * THREADS)
    {
        let label = from[i / shape.stride].toUInt64();
        to[i] = label < shape.columns ? float(label == i % shape.stride) : asfloat(0x7fc00000);
    }
}
