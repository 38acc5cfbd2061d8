// A tile of samples on its way through the network, in a group's shared memory.
module tile;
__exported import batch;
__exported import network;
using namespace linalg;

// A subgroup for each strip of SIDE hidden units.
public static const int THREADS = HIDDEN_STRIPS * LANES;
public static const int BANDS = ROWS / SIDE;

// Blocks of SIDE x SIDE numbers, each held by a whole subgroup.
public typealias Block<T : ICoopElement, let USE : CoopMatMatrixUse> = CoopMat<T, MemoryScope.Subgroup, SIDE, SIDE, USE>;
public typealias Left = Block<half, CoopMatMatrixUse.MatrixA>;
public typealias Right = Block<half, CoopMatMatrixUse.MatrixB>;
public typealias Sum = Block<float, CoopMatMatrixUse.MatrixAccumulator>;
public typealias Rounded = Block<half, CoopMatMatrixUse.MatrixAccumulator>;
public static const CoopMatMatrixLayout BY_ROWS = CoopMatMatrixLayout.RowMajor;
public static const CoopMatMatrixLayout BY_COLUMNS = CoopMatMatrixLayout.ColumnMajor;

public Sum multiplyAdd(Left a, Right b, Sum c) { return coopMatMulAdd<float, false>(a, b, c); }

// Memory is counted in packets of 16 bytes. Rows of an odd number of them spread over its banks.
public static const int INPUT_PACKETS = INPUT_STRIPS * SIDE / 8;
public static const int TARGET_PACKETS = (OUTPUTS + 3) / 4;
public static const int SLOPE_PACKETS = OUTPUT_STRIPS * SIDE / 8;
static const int HIDDEN_START = ROWS * (INPUT_PACKETS | 1);
static const int OUTPUT_START = HIDDEN_START + DEPTH * ROWS * (HIDDEN / 8 | 1);
static const int TARGET_START = OUTPUT_START + ROWS * (2 * SLOPE_PACKETS | 1);
static const int SLOPE_START = TARGET_START + ROWS * (TARGET_PACKETS | 1);
public groupshared uint4 memory[SLOPE_START + ROWS * (SLOPE_PACKETS | 1)];

// A row for each sample, in blocks: a band of SIDE rows by a strip of SIDE columns.
public struct Sheet
{
    uint start, stride, stripPackets;

    // The inputs of a layer. On the way back, their gradient takes their place.
    public static Sheet before(int layer)
    {
        let stride = HIDDEN / 8 | 1;
        return layer == 0    ? Sheet(0, INPUT_PACKETS | 1, SIDE / 8)
               : layer <= DEPTH ? Sheet(HIDDEN_START + (layer - 1) * ROWS * stride, stride, SIDE / 8)
                                : slopes();
    }
    public static Sheet slopes() { return Sheet(SLOPE_START, SLOPE_PACKETS | 1, SIDE / 8); }

    // These two hold floats.
    public static Sheet outputs() { return Sheet(OUTPUT_START, 2 * SLOPE_PACKETS | 1, SIDE / 4); }
    public static Sheet targets() { return Sheet(TARGET_START, TARGET_PACKETS | 1, SIDE / 4); }

    __init(uint start, uint stride, uint stripPackets)
    {
        this.start = start;
        this.stride = stride;
        this.stripPackets = stripPackets;
    }

    public uint packet(uint row, uint index) { return start + row * stride + index; }
    uint block(uint band, uint strip) { return packet(band * SIDE, strip * stripPackets); }

    public Left left(uint band, uint strip) { return Left.Load<BY_ROWS>(memory, block(band, strip), stride); }
    public Left transposed(uint band, uint strip) { return Left.Load<BY_COLUMNS>(memory, block(band, strip), stride); }
    public Right right(uint band, uint strip) { return Right.Load<BY_ROWS>(memory, block(band, strip), stride); }
    public void store(uint band, uint strip, Rounded values) { values.Store<BY_ROWS>(memory, block(band, strip), stride); }
    public void store(uint band, uint strip, Sum values) { values.Store<BY_ROWS>(memory, block(band, strip), stride); }

    public float[OUTPUTS] floats(uint row)
    {
        float values[OUTPUTS];
        [ForceUnroll] for (int o = 0; o < OUTPUTS; o++)
            values[o] = asfloat(memory[packet(row, o / 4)])[o % 4];
        return values;
    }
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
