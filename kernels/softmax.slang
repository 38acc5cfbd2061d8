// Softmax along the rows of a matrix, and its gradient.
import row;

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void forward<T : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* x, uniform T* y, uniform uint rows, uniform uint columns)
{
    var row = Row(group, thread, rows, columns);
    if (!row.remains())
        return;
    let xs = row.read(x);
    let powers = row.reduce<Exponentials>((Slot at) => Exponentials.of(xs[at]));
    let scale = 1 / powers.total;
    row.write(y, (Slot at) => exp(xs[at] - powers.peak) * scale);
}

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void backward<T : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* y, uniform T* dy, uniform T* dx, uniform uint rows, uniform uint columns)
{
    var row = Row(group, thread, rows, columns);
    if (!row.remains())
        return;
    let ys = row.read(y);
    let dys = row.read(dy);
    let expected = row.sum((Slot at) => dot(ys[at], dys[at]));
    row.write(dx, (Slot at) => ys[at] * (dys[at] - expected));
}
