// Adds up the partial products of a matmul that was split along k, in a fixed order, and applies
// the bias and the activation.
import product;

static const uint THREADS = 128;

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<U : INumber, F : IActivation>(
    uniform float* partial, uniform Batch<U> c, uniform U* bias,
    uniform uint m, uniform uint n, uniform uint batch, uniform uint splits,
    uint2 id: SV_DispatchThreadID)
{
    let size = m * n;
    for (uint item = id.y; item < batch; item += MAX_GROUPS)
        for (uint index = id.x; index < size; index += MAX_GROUPS * THREADS)
        {
            float sum = 0;
            for (uint split = 0; split < splits; split++)
                sum += partial[uint64_t(item * splits + split) * size + index];
            let result = Result<U, F>({ c.item(item), m, n, c.stride }, bias);
            result.store(index / n, index % n, sum);
        }
}
