// Plain loops for the jobs that look up, turn, pick and score, with a thread to a row.
import "../element";

[shader("compute")]
[numthreads(64, 1, 1)]
void embedding<T : IElement>(
    uint row : SV_DispatchThreadID, uniform T* table, uniform int* ids, uniform T* want,
    uniform uint rows, uniform uint columns)
{
    for (uint i = 0; row < rows && i < columns; i++)
        want[row * columns + i] = table[uint64_t(ids[row]) * columns + i];
}

// Of [batch, heads, tokens, size].
[shader("compute")]
[numthreads(64, 1, 1)]
void rope<T : IElement>(
    uint row : SV_DispatchThreadID, uniform T* x, uniform T* want,
    uniform uint rows, uniform uint tokens, uniform uint head_size, uniform float theta)
{
    for (uint i = 0; row < rows && i < head_size / 2; i++)
    {
        let turns = row % tokens * pow(theta, -2.0 * i / head_size) / (2 * float.getPi());
        let angle = (turns - round(turns)) * 2 * float.getPi();
        uint first = row * head_size + i, second = first + head_size / 2;
        float a = x[first].toFloat(), b = x[second].toFloat();
        want[first] = T.fromFloat(a * cos(angle) - b * sin(angle));
        want[second] = T.fromFloat(b * cos(angle) + a * sin(angle));
    }
}

uint greatest<T : IElement>(T* x, uint count)
{
    uint best = 0;
    for (uint i = 1; i < count; i++)
        best = x[i].toFloat() > x[best].toFloat() ? i : best;
    return best;
}

[shader("compute")]
[numthreads(64, 1, 1)]
void argmax<T : IElement>(
    uint row : SV_DispatchThreadID, uniform T* x, uniform int* want,
    uniform uint rows, uniform uint columns)
{
    if (row < rows)
        want[row] = greatest(x + uint64_t(row) * columns, columns);
}

[shader("compute")]
[numthreads(64, 1, 1)]
void crossEntropy<T : IElement>(
    uint row : SV_DispatchThreadID, uniform T* logits, uniform int* labels,
    uniform float* want_loss, uniform T* want, uniform uint rows, uniform uint columns,
    uniform float scale)
{
    if (row >= rows)
        return;
    let xs = logits + uint64_t(row) * columns;
    let peak = xs[greatest(xs, columns)].toFloat();
    float total = 0;
    for (uint i = 0; i < columns; i++)
        total += exp(xs[i].toFloat() - peak);
    want_loss[row] = log(total) + peak - xs[labels[row]].toFloat();
    for (uint i = 0; i < columns; i++)
    {
        let chance = exp(xs[i].toFloat() - peak) / total;
        let wanted = i == labels[row] ? 1 : 0;
        want[uint64_t(row) * columns + i] = T.fromFloat(scale * (chance - wanted));
    }
}

// Of silu(a) * b, with its gradient by a. A thread makes one element.
[shader("compute")]
[numthreads(64, 1, 1)]
void swiGlu<T : IElement, bool BACKWARD>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* a, uniform T* b, uniform T* dy, uniform T* want, uniform uint count)
{
    let i = (group.z * WorkgroupCount().x + group.x) * 64 + thread;
    if (i >= count)
        return;
    let x = a[i].toFloat();
    let s = 1 / (1 + exp(-x));
    let factor = BACKWARD ? dy[i].toFloat() * s * (1 + x * (1 - s)) : x * s;
    want[i] = T.fromFloat(factor * b[i].toFloat());
}
