// Softmax along the rows of a matrix, and its gradient.
import row;

// The greatest element, and the sum of exp(x - peak): both from one pass over the row.
struct Normalizer : ISummary
{
    float peak;
    float total;

    // The peak is never minus infinity, so that a masked element gives exp(-inf) and not a NaN.
    static Normalizer empty() { return { float.minValue, 0 }; }

    static Normalizer of(Pack x)
    {
        let peak = max(x.fold((float a, float b) => max(a, b)), empty().peak);
        return { peak, exp(x - peak).sum() };
    }

    Normalizer merge(Normalizer other)
    {
        let high = peak >= other.peak ? this : other;
        let low = peak >= other.peak ? other : this;
        return { high.peak, high.total + low.total * exp(low.peak - high.peak) };
    }
}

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
    let normalizer = row.reduce<Normalizer>((Slot at) => Normalizer.of(xs[at]));
    let scale = 1 / normalizer.total;
    row.write(y, (Slot at) => exp(xs[at] - normalizer.peak) * scale);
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
