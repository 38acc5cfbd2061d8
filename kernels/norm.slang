// Layer norm and RMS norm along the rows of a matrix, and their gradients:
//
//     y = (x - mean) * rstd * weight + bias,    rstd = 1 / sqrt(average((x - mean)^2) + epsilon)
//
// RMS norm is the same with a mean of 0. The matrices have type T, the weight and bias type W.
import row;

extern static const bool CENTERED = true; // false for RMS norm
extern static const bool WEIGHTED = true;
extern static const bool BIASED = true;
extern static const bool HOLD_WEIGHTS = true; // hides their latency, at a cost in registers

// Deviations are taken from the mean so far, so a large mean costs no precision (Chan's method).
struct Moments : ISummary
{
    float count;
    float mean;
    float squares; // the sum of (x - mean)^2

    static Moments empty() { return { 0, 0, 0 }; }

    static Moments of(Pack x)
    {
        let mean = CENTERED ? x.sum() / WIDTH : 0;
        return { float(WIDTH), mean, dot(x - mean, x - mean) };
    }

    Moments merge(Moments other)
    {
        if (!CENTERED)
            return { 0, 0, squares + other.squares };
        let share = other.count / max(count + other.count, 1);
        let gap = other.mean - mean;
        let between = count * share * gap * gap;
        return { count + other.count, mean + share * gap, squares + other.squares + between };
    }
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
    let weights = row.readVector(weight, WEIGHTED && HOLD_WEIGHTS);
    let biases = row.readVector(bias, BIASED && HOLD_WEIGHTS);

    let moments = row.reduce<Moments>((Slot at) => Moments.of(xs[at]));
    let center = CENTERED ? moments.mean : 0;
    let scale = rsqrt(moments.squares / COLUMNS + epsilon);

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
