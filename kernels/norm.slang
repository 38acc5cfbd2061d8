// Layer norm and RMS norm along the rows of a matrix:
//
//     y = (x - mean) * rstd * weight + bias,    rstd = 1 / sqrt(average((x - mean)^2) + epsilon)
//
// RMS norm is the same with a mean of 0. The matrices have type T, the weight and bias type W.
import row;

extern static const bool CENTERED = true; // false for RMS norm
extern static const bool WEIGHTED = true;
extern static const bool BIASED = true;

// Summed as distances from the first element, a large mean loses no digits, and that of a constant
// row is exact.
float average<T : IElement>(inout Row row, Source<T> xs)
{
    let origin = xs.first();
    return origin + row.sum((Slot at) => xs[at].sum() - WIDTH * origin) / COLUMNS;
}

// `mean` and `rstd` are null, or get a number for each row, which the backward pass needs.
[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void forward<T : IElement, W : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* x, uniform W* weight, uniform W* bias, uniform T* y,
    uniform float* mean, uniform float* rstd, uniform uint rows, uniform float epsilon)
{
    var row = Row(group, thread, rows);
    if (!row.remains())
        return;
    let xs = row.read(x);
    let weights = row.readVector(weight, WEIGHTED && !COMPACT);
    let biases = row.readVector(bias, BIASED && !COMPACT);

    let center = CENTERED ? average(row, xs) : 0;
    let squares = row.sum((Slot at) => dot(xs[at] - center, xs[at] - center));
    let scale = rsqrt(squares / COLUMNS + epsilon);

    row.write(y, (Slot at) =>
    {
        let scaled = (xs[at] - center) * scale * (WEIGHTED ? weights[at] : Pack(1.0));
        return BIASED ? scaled + biases[at] : scaled;
    });
    if (row.leads() && mean != nullptr)
        mean[row.index()] = center;
    if (row.leads() && rstd != nullptr)
        rstd[row.index()] = scale;
}
