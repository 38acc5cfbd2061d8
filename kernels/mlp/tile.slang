// A tile of samples on its way through the network, in a group's shared memory.
module tile;
__exported import batch;
__exported import network;
using namespace linalg;

// A group has a subgroup for each strip of SIDE hidden units, and a tile has bands of SIDE samples.
public static const int THREADS = HIDDEN_STRIPS * LANES;
public static const int BANDS = ROWS / SIDE;

// Blocks of SIDE x SIDE numbers. A whole subgroup holds one, with ELEMENTS in each lane.
public static const int ELEMENTS = SIDE * SIDE / LANES;
public typealias Block<T : ICoopElement, let USE : CoopMatMatrixUse> = CoopMat<T, MemoryScope.Subgroup, SIDE, SIDE, USE>;
public typealias Left = Block<half, CoopMatMatrixUse.MatrixA>;
public typealias Right = Block<half, CoopMatMatrixUse.MatrixB>;
public typealias Sum = Block<float, CoopMatMatrixUse.MatrixAccumulator>;
public typealias Rounded = Block<half, CoopMatMatrixUse.MatrixAccumulator>;
public static const CoopMatMatrixLayout BY_ROWS = CoopMatMatrixLayout.RowMajor;
public static const CoopMatMatrixLayout BY_COLUMNS = CoopMatMatrixLayout.ColumnMajor;

public Sum multiplyAdd(Left a, Right b, Sum c) { return coopMatMulAdd<float, false>(a, b, c); }

public Sum[N] repeat<int N>(Sum value)
{
    Sum copies[N];
    [ForceUnroll] for (int i = 0; i < N; i++)
        copies[i] = value;
    return copies;
}

// Memory is counted in packets of 16 bytes. Rows of an odd number of them spread over its banks.
public static const int STRIP_PACKETS = SIDE / 8;
public static const int INPUT_PACKETS = INPUT_STRIPS * STRIP_PACKETS;
public static const int TARGET_PACKETS = (OUTPUTS + 3) / 4;
public static const int SLOPE_PACKETS = OUTPUT_STRIPS * STRIP_PACKETS;
static const int HIDDEN_STRIDE = HIDDEN_STRIPS * STRIP_PACKETS | 1;
static const int HIDDEN_START = ROWS * (INPUT_PACKETS | 1);
static const int SLOPE_START = HIDDEN_START + DEPTH * ROWS * HIDDEN_STRIDE;
static const int TARGET_START = SLOPE_START + ROWS * (SLOPE_PACKETS | 1);
public groupshared uint4 memory[LEARNS ? TARGET_START + ROWS * (2 * SLOPE_PACKETS | 1) : SLOPE_START];

// A part of that memory, with a row for each sample. Its blocks go by band and strip.
public struct Sheet
{
    uint start, stride;

    __init(uint start, uint stride)
    {
        this.start = start;
        this.stride = stride;
    }

    // What a layer takes. On the way back, the loss's slopes by those values take their place.
    public static Sheet before(int layer)
    {
        if (layer == 0)
            return Sheet(0, INPUT_PACKETS | 1);
        return layer <= DEPTH ? Sheet(HIDDEN_START + (layer - 1) * ROWS * HIDDEN_STRIDE, HIDDEN_STRIDE) : slopes();
    }

    // The slopes by the network's outputs.
    public static Sheet slopes() { return Sheet(SLOPE_START, SLOPE_PACKETS | 1); }

    // The only one that holds floats.
    public static Sheet targets() { return Sheet(TARGET_START, 2 * SLOPE_PACKETS | 1); }

    public uint packet(uint row, uint index) { return start + row * stride + index; }
    uint block(uint band, uint strip) { return packet(band * SIDE, strip * STRIP_PACKETS); }

    public Left left(uint band, uint strip) { return Left.Load<BY_ROWS>(memory, block(band, strip), stride); }
    public Left transposed(uint band, uint strip) { return Left.Load<BY_COLUMNS>(memory, block(band, strip), stride); }
    public Right right(uint band, uint strip) { return Right.Load<BY_ROWS>(memory, block(band, strip), stride); }
    public Sum floats(uint band, uint strip) { return Sum.Load<BY_ROWS>(memory, block(band, 2 * strip), stride); }
    public void store(uint band, uint strip, Rounded values) { values.Store<BY_ROWS>(memory, block(band, strip), stride); }
}

// One thread's part of the next tile, which comes from memory while the group works on this one.
public struct Prefetch<int PACKETS>
{
    static const int COUNT = (ROWS * PACKETS + THREADS - 1) / THREADS;
    uint4 packets[COUNT];

    public __init(uint4* samples, Batch batch, uint firstRow, uint thread)
    {
        [ForceUnroll] for (int n = 0; n < COUNT; n++)
        {
            let i = thread + n * THREADS;
            packets[n] = loadAligned<16>(samples + (batch.sample(firstRow + i / PACKETS) * PACKETS + i % PACKETS));
        }
    }

    public void publish(Sheet sheet, uint thread)
    {
        [ForceUnroll] for (int n = 0; n < COUNT; n++)
        {
            let i = thread + n * THREADS;
            if (i < ROWS * PACKETS)
                memory[sheet.packet(i / PACKETS, i % PACKETS)] = packets[n];
        }
    }
}
