// The matmul as its definition reads, on dense buffers: what the job holds a tuning against.
import "../activation";
import "../element";

extern static const bool HAS_BIAS = false;
extern static const bool HAS_SCALES = false;
extern static const bool HAS_RESIDUAL = false;
extern static const bool GATED = false;

struct Shape
{
    uint m, n, k;
    bool transpose_a, transpose_b;

    // The element at (column, row, item) of the product of a and b.
    float dot<T : IReadable, W : IReadable>(T* a, W* b, uint3 at)
    {
        let left = a + uint64_t(at.z) * m * k;
        let right = b + uint64_t(at.z) * k * n;
        float sum = 0;
        for (uint i = 0; i < k; i++)
            sum += left[transpose_a ? i * m + at.y : at.y * k + i].toFloat() *
                   right[transpose_b ? at.x * k + i : i * n + at.x].toFloat();
        return sum;
    }
}

float affine<T : IElement>(float sum, float* scales, T* bias, uint column)
{
    return sum * (HAS_SCALES ? scales[column] : 1) + (HAS_BIAS ? bias[column].toFloat() : 0);
}

[shader("compute")]
[numthreads(32, 4, 1)]
void main<T : IElement, W : IReadable, F : IActivation>(
    uniform Shape shape, uniform float scale, uniform T* a, uniform T* residual, uniform T* want,
    uniform W* b, uniform float* b_scale, uniform T* bias,
    uniform W* gate, uniform float* gate_scale, uniform T* gate_bias, uint3 id: SV_DispatchThreadID)
{
    if (id.y >= shape.m || id.x >= shape.n)
        return;
    var value = affine(scale * shape.dot(a, b, id), b_scale, bias, id.x);
    if (GATED)
        value *= F.apply(affine(scale * shape.dot(a, gate, id), gate_scale, gate_bias, id.x));
    else
        value = F.apply(value);
    let index = (uint64_t(id.z) * shape.m + id.y) * shape.n + id.x;
    want[index] = T.fromFloat(value + (HAS_RESIDUAL ? residual[index].toFloat() : 0));
}
