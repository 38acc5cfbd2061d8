// Adds up the partial products of a matmul that was split along k, in a fixed order, and makes C of
// them. `n` counts the columns of sums.
import output;

static const uint THREADS = 128;

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<W : IReadable, U : IElement>(
    uniform float* partial, uniform Output<U> output, uniform ConstantBuffer<Extras<W>> extras,
    uniform uint m, uniform uint n, uniform uint batch, uniform uint splits,
    uint2 id: SV_DispatchThreadID)
{
    let size = m * n;
    for (uint item = id.y; item < batch; item += MAX_GROUPS)
    {
        let result = output.from(item, uint2(0), uint2(m, n), readExtras(extras));
        for (uint at = id.x; at < size / SUMS_PER_ELEMENT; at += MAX_GROUPS * THREADS)
        {
            let index = at * SUMS_PER_ELEMENT;
            float sums[SUMS_PER_ELEMENT] = {};
            for (uint split = 0; split < splits; split++)
                [ForceUnroll] for (int i = 0; i < SUMS_PER_ELEMENT; i++)
                    sums[i] += partial[uint64_t(item * splits + split) * size + index + i];
            result.store(index / n, index % n, sums);
        }
    }
}
