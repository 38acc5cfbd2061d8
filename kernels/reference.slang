// The library's formulas as plain loops, with a thread to a row. A job that runs alone checks its
// kernel against these, so that `vkml test` and `vkml tune` can judge any shape on any device.
import element;

// Adds in blocks, or a long row would lose digits.
float sum(uint count, IFunc<float, uint> term)
{
    float total = 0;
    for (uint first = 0; first < count; first += 256)
    {
        float block = 0;
        for (uint i = first; i < min(first + 256, count); i++)
            block += term(i);
        total += block;
    }
    return total;
}

float square(float x) { return x * x; }

float greatest<T : IElement>(T* x, uint count)
{
    float peak = x[0].toFloat();
    for (uint i = 1; i < count; i++)
        peak = max(peak, x[i].toFloat());
    return peak;
}

struct Shape
{
    uint rows;
    uint columns;

    T* row<T>(T* matrix, uint index) { return matrix + uint64_t(index) * columns; }
}

[shader("compute")]
[numthreads(64, 1, 1)]
void reduce<T : IElement, let MAX : bool>(
    uint row : SV_DispatchThreadID, uniform Shape shape, uniform T* x, uniform float* want)
{
    if (row >= shape.rows)
        return;
    let xs = shape.row(x, row);
    want[row] = MAX ? greatest(xs, shape.columns) : sum(shape.columns, (uint i) => xs[i].toFloat());
}

[shader("compute")]
[numthreads(64, 1, 1)]
void softmax<T : IElement>(
    uint row : SV_DispatchThreadID, uniform Shape shape, uniform T* x, uniform T* want)
{
    if (row >= shape.rows)
        return;
    let xs = shape.row(x, row);
    let peak = greatest(xs, shape.columns);
    let total = sum(shape.columns, (uint i) => exp(xs[i].toFloat() - peak));
    for (uint i = 0; i < shape.columns; i++)
        shape.row(want, row)[i] = T.fromFloat(exp(xs[i].toFloat() - peak) / total);
}

[shader("compute")]
[numthreads(64, 1, 1)]
void softmaxBackward<T : IElement>(
    uint row : SV_DispatchThreadID, uniform Shape shape, uniform T* y, uniform T* dy,
    uniform T* want)
{
    if (row >= shape.rows)
        return;
    let ys = shape.row(y, row);
    let dys = shape.row(dy, row);
    let expected = sum(shape.columns, (uint i) => ys[i].toFloat() * dys[i].toFloat());
    for (uint i = 0; i < shape.columns; i++)
        shape.row(want, row)[i] = T.fromFloat(ys[i].toFloat() * (dys[i].toFloat() - expected));
}

// RMS norm has no bias here, and no `mean` below.
[shader("compute")]
[numthreads(64, 1, 1)]
void norm<T : IElement, let CENTERED : bool>(
    uint row : SV_DispatchThreadID, uniform Shape shape, uniform T* x, uniform T* weight,
    uniform T* bias, uniform float epsilon, uniform T* want)
{
    if (row >= shape.rows)
        return;
    let xs = shape.row(x, row);
    let mean = CENTERED ? sum(shape.columns, (uint i) => xs[i].toFloat()) / shape.columns : 0;
    let squares = sum(shape.columns, (uint i) => square(xs[i].toFloat() - mean));
    for (uint i = 0; i < shape.columns; i++)
    {
        let n = (xs[i].toFloat() - mean) / sqrt(squares / shape.columns + epsilon);
        let shift = CENTERED ? bias[i].toFloat() : 0;
        shape.row(want, row)[i] = T.fromFloat(n * weight[i].toFloat() + shift);
    }
}

// Each thread does the row, and the column, of its number.
[shader("compute")]
[numthreads(64, 1, 1)]
void normBackward<T : IElement, let CENTERED : bool>(
    uint id : SV_DispatchThreadID, uniform Shape shape, uniform T* x, uniform T* weight,
    uniform float* mean, uniform float* rstd, uniform T* dy,
    uniform T* want_dx, uniform float* want_dweight, uniform float* want_dbias)
{
    let n = (uint r, uint c) => (shape.row(x, r)[c].toFloat() - (CENTERED ? mean[r] : 0)) * rstd[r];
    let g = (uint r, uint c) => shape.row(dy, r)[c].toFloat() * weight[c].toFloat();
    if (id < shape.rows)
    {
        let constant = CENTERED ? sum(shape.columns, (uint c) => g(id, c)) : 0;
        let normalized = sum(shape.columns, (uint c) => g(id, c) * n(id, c));
        for (uint c = 0; c < shape.columns; c++)
        {
            let correction = (constant + n(id, c) * normalized) / shape.columns;
            shape.row(want_dx, id)[c] = T.fromFloat(rstd[id] * (g(id, c) - correction));
        }
    }
    if (id < shape.columns)
    {
        want_dweight[id] = sum(shape.rows, (uint r) => shape.row(dy, r)[id].toFloat() * n(r, id));
        if (CENTERED)
            want_dbias[id] = sum(shape.rows, (uint r) => shape.row(dy, r)[id].toFloat());
    }
}
