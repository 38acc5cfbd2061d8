// The matmul as its definition reads, on dense buffers: what the job holds a tuning against.
import "../activation";
import "../element";

extern static const bool HAS_BIAS = false;

[shader("compute")]
[numthreads(32, 4, 1)]
void main<T : IElement, F : IActivation>(
    uniform T* a, uniform T* b, uniform T* bias, uniform T* want,
    uniform uint m, uniform uint n, uniform uint k,
    uniform bool transpose_a, uniform bool transpose_b, uint3 id: SV_DispatchThreadID)
{
    let column = id.x;
    let row = id.y;
    if (row >= m || column >= n)
        return;
    let left = a + uint64_t(id.z) * m * k;
    let right = b + uint64_t(id.z) * k * n;
    float sum = 0;
    for (uint i = 0; i < k; i++)
        sum += left[transpose_a ? i * m + row : row * k + i].toFloat() *
               right[transpose_b ? column * k + i : i * n + column].toFloat();
    if (HAS_BIAS)
        sum += bias[column].toFloat();
    want[(uint64_t(id.z) * m + row) * n + column] = T.fromFloat(F.apply(sum));
}
