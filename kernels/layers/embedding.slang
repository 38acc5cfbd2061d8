// Looks rows up in a table. A thread moves one pack.
import "../team";

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void main<T : IElement, I : IInteger, Y : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* table, uniform I* ids, uniform Y* y,
    uniform uint entries, uniform uint rows, uniform uint columns)
{
    let index = groupIndex(group) * GROUP_SIZE + thread;
    let row = index / (columns / WIDTH);
    let column = index % (columns / WIDTH) * WIDTH;
    if (row >= rows)
        return;
    let id = uint64_t(ids[row].toInt64());
    Pack pack = notANumber();
    if (id < entries)
        pack = Stored<T>(table + (id * columns + column)).widen(0);
    Stored<Y>.store(y + (uint64_t(row) * columns + column), pack);
}
