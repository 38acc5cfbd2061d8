// The tiled kernels' arithmetic on cooperative matrices, for 16-bit types. A team is a subgroup.
module cooperative;
__exported import tile;
import elements;
using namespace linalg;

public typealias IOperand = IElement & IFloatingPointCoopElement;
static const int DEEP = DEPTH / SIDE, WIDE = TILE / SIDE; // the matrices along a row, and a tile

public static const int OWN_ROWS = BLOCKS * LANE_ROWS, OWN_COLUMNS = WIDE * LANE_COLUMNS;
public static const int SHARERS = ROW_LANES; // the lanes among which a row of scores is divided
public typealias Scores = Array<float[OWN_COLUMNS], OWN_ROWS>;

// The whole group calls this, before it uses a tile.
public bool layoutHolds<T : IOperand>(uint thread) { return !DIRECT || liesAsAssumed<T>(thread); }

// True for the whole team where one of its threads needs it. Without DIRECT it is always true, as
// lavapipe loses its way where only some subgroups meet a subgroup's barrier.
public bool inTeam(bool needed) { return !DIRECT || WaveActiveAnyTrue(needed); }

public struct Place
{
    public uint first; // of the team's rows
    uint thread;
    Lane lane;

    // For a group whose rows begin at `start`.
    public __init(uint start, uint thread)
    {
        static_assert(DEPTH % SIDE == 0 && TILE % SIDE == 0, "a tile must be whole matrices");
        first = start + thread / LANES * TEAM_ROWS;
        this.thread = thread;
        lane = Lane(thread);
    }

    public uint row(int r) { return first + r / LANE_ROWS * SIDE + lane.row(r % LANE_ROWS); }
    public uint column(int c) { return c / LANE_COLUMNS * SIDE + lane.column(c % LANE_COLUMNS); }
    public bool leads() { return lane.column(0) == 0; } // true in one thread of each row
}

// The row and the column, among a thread's own, of element e of the matrix at (block, across).
[ForceInline] int rowOf(int block, int e) { return block * LANE_ROWS + e / LANE_COLUMNS; }
[ForceInline] int columnOf(int across, int e) { return across * LANE_COLUMNS + e % LANE_COLUMNS; }

// Where NVIDIA's cards keep element e of a left operand, so that one load fills its registers.
int inRegisters(int e) { return e / 4 * 2 + e % 4 / 2 * 4 + e % 2; }

// The held matrices that lie in shared memory do so as a packet for each thread.
groupshared uint4 spilled[SPILLED > 0 ? SPILLED * THREADS : 1];

public struct Held<T : IOperand>
{
    Left<T> matrices[DEEP][BLOCKS];

    public __init(Head<T> head, Place place)
    {
        static_assert(DIRECT || SPILLED == 0, "only DIRECT knows a matrix by its elements");
        [ForceUnroll] for (int d = 0; d < DEEP; d++)
            [ForceUnroll] for (int b = 0; b < BLOCKS; b++)
            {
                T elements[ELEMENTS];
                uint4 packet;
                [ForceUnroll] for (int e = 0; e < ELEMENTS; e += 2)
                {
                    let word = head.word(place.row(rowOf(b, e)), place.column(columnOf(d, e)));
                    elements[e] = bit_cast<T[2]>(word)[0];
                    elements[e + 1] = bit_cast<T[2]>(word)[1];
                    packet[inRegisters(e % 8) / 2] = word;
                }
                matrices[d][b] = place.lane.toLeft(elements);
                if (d * BLOCKS + b < SPILLED)
                    spilled[(d * BLOCKS + b) * THREADS + place.thread] = packet;
            }
    }

    Left<T> matrix(int d, int b, Place place)
    {
        if (d * BLOCKS + b >= SPILLED)
            return matrices[d][b];
        let packet = bit_cast<T[8]>(spilled[(d * BLOCKS + b) * THREADS + place.thread]);
        T elements[ELEMENTS];
        [ForceUnroll] for (int e = 0; e < ELEMENTS; e++)
            elements[e] = packet[inRegisters(e % 8)];
        return place.lane.toLeft(elements);
    }

    public Scores times(uint tile, Place place)
    {
        Sum sums[BLOCKS][WIDE];
        [ForceUnroll] for (int i = 0; i < BLOCKS * WIDE; i++)
            sums[i / WIDE][i % WIDE] = Sum(0.0);
        [ForceUnroll] for (int d = DEEP - 1; d >= 0; d--)
        {
            Left<T> left[BLOCKS];
            [ForceUnroll] for (int b = 0; b < BLOCKS; b++)
                left[b] = matrix(d, b, place);
            [ForceUnroll] for (int j = 0; j < WIDE; j++)
            {
                let right = loadRight<T, BY_COLUMNS>(tile, j, d);
                [ForceUnroll] for (int b = 0; b < BLOCKS; b++)
                    sums[b][j] = coopMatMulAdd<float, false>(left[b], right, sums[b][j]);
            }
        }
        Scores scores;
        [ForceUnroll] for (int j = 0; j < WIDE; j++)
            [ForceUnroll] for (int b = 0; b < BLOCKS; b++)
            {
                let elements = place.lane.fromSum(sums[b][j]);
                [ForceUnroll] for (int e = 0; e < ELEMENTS; e++)
                    scores[rowOf(b, e)][columnOf(j, e)] = elements[e];
            }
        return scores;
    }
}

// This is a * b, which Slang 2026.5 cannot find for these matrices.
[ForceInline] Sum byElements(Sum a, Sum b) { return spirv_asm { result:$$Sum = OpFMul $a $b }; }

public struct Sums<T : IOperand>
{
    Sum matrices[BLOCKS][DEEP];

    public __init()
    {
        [ForceUnroll] for (int b = 0; b < BLOCKS; b++)
            [ForceUnroll] for (int d = 0; d < DEEP; d++)
                matrices[b][d] = Sum(0.0);
    }

    // The weights are rounded to T.
    [mutating]
    public void add(Scores weights, uint tile, Place place)
    {
        [ForceUnroll] for (int j = 0; j < WIDE; j++)
        {
            Left<T> left[BLOCKS];
            [ForceUnroll] for (int b = 0; b < BLOCKS; b++)
            {
                T elements[ELEMENTS];
                [ForceUnroll] for (int e = 0; e < ELEMENTS; e++)
                    elements[e] = T.fromFloat(weights[rowOf(b, e)][columnOf(j, e)]);
                left[b] = place.lane.toLeft(elements);
            }
            [ForceUnroll] for (int d = 0; d < DEEP; d++)
            {
                let right = loadRight<T, BY_ROWS>(tile, j, d);
                [ForceUnroll] for (int b = 0; b < BLOCKS; b++)
                    matrices[b][d] = coopMatMulAdd<float, false>(left[b], right, matrices[b][d]);
            }
        }
    }

    [mutating]
    public void scale(float factors[OWN_ROWS], Place place)
    {
        [ForceUnroll] for (int b = 0; b < BLOCKS; b++)
        {
            float elements[ELEMENTS];
            [ForceUnroll] for (int e = 0; e < ELEMENTS; e++)
                elements[e] = factors[rowOf(b, e)];
            let factor = place.lane.toSum(elements);
            [ForceUnroll] for (int d = 0; d < DEEP; d++)
                matrices[b][d] = byElements(matrices[b][d], factor);
        }
    }

    public void store<U : IElement>(Head<U> head, float factors[OWN_ROWS], Place place)
    {
        [ForceUnroll] for (int b = 0; b < BLOCKS; b++)
            [ForceUnroll] for (int d = 0; d < DEEP; d++)
            {
                let elements = place.lane.fromSum(matrices[b][d]);
                [ForceUnroll] for (int e = 0; e < ELEMENTS; e += 2)
                {
                    let factor = factors[rowOf(b, e)];
                    head.store(place.row(rowOf(b, e)), place.column(columnOf(d, e)),
                               elements[e] * factor, elements[e + 1] * factor);
                }
            }
    }
}
