// Layer norm and RMS norm along the rows of a matrix. With h = x + residual:
//
//     y = (h - mean) * rstd * weight + bias,    rstd = 1 / sqrt(average((h - mean)^2) + epsilon)
//
// RMS norm is the same with a mean of 0. The matrices have type T, the weight and bias type W.
import row;

extern static const bool CENTERED = true; // false for RMS norm
extern static const bool WEIGHTED = true;
extern static const bool BIASED = true;
extern static const bool HAS_RESIDUAL = false;
extern static const bool WRITES_SUM = false; // h is a result too

// A row of h.
struct Input<T : IElement>
{
    Source<T> x, residual;

    __init(Row row, T* x, T* residual)
    {
        this.x = row.read(x);
        this.residual = HAS_RESIDUAL ? row.read(residual) : this.x;
    }

    float first() { return HAS_RESIDUAL ? x.first() + residual.first() : x.first(); }
    __subscript(Slot at) -> Pack { get { return HAS_RESIDUAL ? x[at] + residual[at] : x[at]; } }
}

// Summed as distances from the first element, a large mean loses no digits, and that of a constant
// row is exact.
float average<T : IElement>(inout Row row, Input<T> h)
{
    let origin = h.first();
    return origin + row.sum((Slot at) => h[at].sum() - WIDTH * origin) / row.columns;
}

// `mean` and `rstd` are null, or get a number for each row, which the backward pass needs.
[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void forward<T : IElement, W : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* x, uniform T* residual, uniform W* weight, uniform W* bias,
    uniform T* y, uniform T* sum, uniform float* mean, uniform float* rstd,
    uniform uint rows, uniform uint columns, uniform float epsilon)
{
    var row = Row(group, thread, rows, columns);
    if (!row.remains())
        return;
    let h = Input<T>(row, x, residual);
    let weights = row.readVector(weight, WEIGHTED && !COMPACT);
    let biases = row.readVector(bias, BIASED && !COMPACT);

    let center = CENTERED ? average(row, h) : 0;
    let squares = row.sum((Slot at) => dot(h[at] - center, h[at] - center));
    let scale = rsqrt(squares / row.columns + epsilon);

    let normalize = (Slot at) =>
    {
        let scaled = (h[at] - center) * scale * (WEIGHTED ? weights[at] : Pack(1.0));
        return BIASED ? scaled + biases[at] : scaled;
    };
    if (WRITES_SUM)
        row.write(y, normalize, sum, (Slot at) => h[at]);
    else
        row.write(y, normalize);
    if (row.leads() && mean != nullptr)
        mean[row.index()] = center;
    if (row.leads() && rstd != nullptr)
        rstd[row.index()] = scale;
}
