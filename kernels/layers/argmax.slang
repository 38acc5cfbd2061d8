// The column of each row's greatest element. As in NumPy, a NaN wins, and the first of equals.
import "../row";

// An integer in the order of the floats, which compares without branches.
uint rankOf(float value)
{
    let bits = asuint(value);
    let magnitude = bits & 0x7fffffff;
    let offset = bits == magnitude ? magnitude : 0 - magnitude;
    return isnan(value) ? uint.maxValue : 0x80000000 + offset;
}

struct Best : ISummary
{
    uint rank, column;

    static Best empty() { return { 0, 0 }; }

    static Best of(Pack x, uint first)
    {
        var best = empty();
        [ForceUnroll] for (int i = 0; i < WIDTH; i++)
            best = best.merge({ rankOf(x[i]), first + i });
        return best;
    }

    Best merge(Best other)
    {
        let wins = or(rank > other.rank, and(rank == other.rank, column < other.column));
        return { max(rank, other.rank), select(wins, column, other.column) };
    }
}

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void main<T : IElement, I : __BuiltinIntegerType>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* x, uniform I* y, uniform uint rows, uniform uint columns)
{
    var row = Row(group, thread, rows, columns);
    if (!row.remains())
        return;
    let xs = row.read(x);
    let best = row.reduce<Best>((Slot at) => Best.of(xs[at], at.column));
    if (row.leads())
        y[row.index()] = I(int(best.column));
}
