// Reduces each row of a matrix to WorkgroupCount().y numbers, one for each stretch of its tiles.
// Rows too few to fill the device are cut so, and a second dispatch joins the parts.
import row;

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void reduce<R : IReduction, T : IElement, Y : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* x, uniform Y* y, uniform uint rows, uniform uint columns)
{
    var row = Row(group, thread, rows, columns);
    if (!row.remains())
        return;
    let parts = WorkgroupCount().y;
    let part = group.y;
    let share = (row.tileCount() + parts - 1) / parts;
    let first = min(part * share, row.tileCount());
    let count = min(share, row.tileCount() - first);

    let xs = row.read(x);
    let total = row.merge(row.scan<R>(first, count, (Slot at) => R(xs[at])));
    if (row.leads())
        y[row.index() * parts + part] = Y.fromFloat(total.result());
}
