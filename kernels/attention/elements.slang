// Gives each lane known elements of a cooperative matrix, which a softmax needs and Vulkan hides.
//
// On any driver a matrix can pass through shared memory, after which a lane has a run of one row.
// DIRECT spares that, by taking the layout to be NVIDIA's: lane 4g + q holds columns 2q, 2q + 1,
// 2q + 8 and 2q + 9 of row g, and then of row g + 8, in a matrix of sums and a left operand alike.
module elements;
import tile;
using namespace linalg;

typealias INumber = IElement & IFloatingPointCoopElement;
public typealias Matrix<T : INumber, CoopMatMatrixUse USE> =
    CoopMat<T, MemoryScope.Subgroup, SIDE, SIDE, USE>;
public typealias Left<T : INumber> = Matrix<T, CoopMatMatrixUse.MatrixA>;
public typealias Right<T : INumber> = Matrix<T, CoopMatMatrixUse.MatrixB>;
public typealias Sum = Matrix<float, CoopMatMatrixUse.MatrixAccumulator>;
public static const CoopMatMatrixLayout BY_ROWS = CoopMatMatrixLayout.RowMajor;
public static const CoopMatMatrixLayout BY_COLUMNS = CoopMatMatrixLayout.ColumnMajor;

// A lane has LANE_ROWS x LANE_COLUMNS elements, by rows. Its columns come in neighbouring pairs.
public static const int ELEMENTS = SIDE * SIDE / LANES;
public static const int LANE_ROWS = DIRECT ? 2 : 1, LANE_COLUMNS = ELEMENTS / LANE_ROWS;
public static const int ROW_LANES = SIDE / LANE_COLUMNS;

// Matrix d along the rows of a tile, and j down them. BY_COLUMNS transposes it.
public Right<T> loadRight<T : INumber, CoopMatMatrixLayout LAYOUT>(uint tile, int j, int d)
{
    return Right<T>.Load<LAYOUT>(tiles, tile + j * SIDE * STRIDE + d * SIDE / PACKET, STRIDE);
}

// Room for one matrix for each subgroup.
static const int PITCH = SIDE / 4 + 1;
groupshared uint4 passage[DIRECT ? 1 : TEAMS * SIDE * PITCH];

public struct Lane
{
    uint index;
    uint start; // of its subgroup's room

    public __init(uint thread)
    {
        static_assert(ELEMENTS % 4 == 0 && ROW_LANES > 0, "the subgroup does not fit the matrix");
        static_assert(!DIRECT || SIDE == 16 && LANES == 32, "DIRECT is for NVIDIA's sizes");
        index = thread % LANES;
        start = thread / LANES * SIDE * PITCH;
    }

    public uint row(int r) { return index / ROW_LANES + 8 * r; }

    public uint column(int c)
    {
        return DIRECT ? index % 4 * 2 + (c / 2 * 8 + c % 2) : index % ROW_LANES * ELEMENTS + c;
    }

    uint packet(int e, int perPacket) { return start + row(0) * PITCH + column(e) / perPacket; }

    public float[ELEMENTS] fromSum(Sum sum)
    {
        if (!DIRECT)
        {
            GroupMemoryBarrierWithWaveSync();
            sum.Store<BY_ROWS>(passage, start, PITCH);
            GroupMemoryBarrierWithWaveSync();
        }
        float elements[ELEMENTS];
        [ForceUnroll] for (int e = 0; e < ELEMENTS; e++)
            elements[e] = DIRECT ? sum[e] : asfloat(passage[packet(e, 4)][e % 4]);
        return elements;
    }

    public Sum toSum(float elements[ELEMENTS])
    {
        if (DIRECT)
            return assemble<float, CoopMatMatrixUse.MatrixAccumulator>(elements);
        GroupMemoryBarrierWithWaveSync();
        [ForceUnroll] for (int e = 0; e < ELEMENTS; e++)
            passage[packet(e, 4)][e % 4] = asuint(elements[e]);
        GroupMemoryBarrierWithWaveSync();
        return Sum.Load<BY_ROWS>(passage, start, PITCH);
    }

    public Left<T> toLeft<T : INumber>(T elements[ELEMENTS])
    {
        if (DIRECT)
            return assemble<T, CoopMatMatrixUse.MatrixA>(elements);
        GroupMemoryBarrierWithWaveSync();
        [ForceUnroll] for (int e = 0; e < ELEMENTS; e += 2)
        {
            T pair[2] = { elements[e], elements[e + 1] };
            passage[packet(e, 8)][column(e) / 2 % 4] = bit_cast<uint>(pair);
        }
        GroupMemoryBarrierWithWaveSync();
        return Left<T>.Load<BY_ROWS>(passage, start, PITCH);
    }
}

Matrix<T, USE> assemble<T : INumber, CoopMatMatrixUse USE>(T elements[ELEMENTS])
{
    Matrix<T, USE> matrix;
    matrix.fill(elements[0]);
    [ForceUnroll] for (int e = 1; e < ELEMENTS; e++)
        matrix[e] = elements[e];
    return matrix;
}

// Tests DIRECT: loads matrices whose elements are their own indices, and looks where they land.
// The whole group calls this, and it overwrites the tiles.
public bool liesAsAssumed<T : INumber>(uint thread)
{
    static const int COUNT = SIDE * SIDE; // as f32, and then as T
    static_assert(!DIRECT || 2 * SECOND >= COUNT / 4 + COUNT / 8, "the tiles are too small");
    for (uint i = thread; i < COUNT / 4; i += THREADS)
        tiles[i] = asuint(float4(4 * i + uint4(0, 1, 2, 3)));
    if (thread < COUNT / 8)
    {
        let even = 8 * thread + uint4(0, 2, 4, 6);
        tiles[COUNT / 4 + thread] = even | (even + 1) << 16;
    }
    GroupMemoryBarrierWithGroupSync();
    let sum = Sum.Load<BY_ROWS>(tiles, 0, SIDE / 4);
    let left = Left<T>.Load<BY_ROWS>(tiles, COUNT / 4, SIDE / 8);
    GroupMemoryBarrierWithGroupSync();

    let lane = Lane(thread);
    uint faults = 0;
    [ForceUnroll] for (int e = 0; e < ELEMENTS; e++)
    {
        let index = lane.row(e / LANE_COLUMNS) * SIDE + lane.column(e % LANE_COLUMNS);
        faults |= (uint(sum[e]) ^ index) | (bit_cast<uint16_t>(left[e]) ^ index);
    }
    return WaveActiveAllTrue(faults == 0);
}
