// A polynomial with coefficients w, at each x, and a backward pass written by hand.
[numthreads(4, 1, 1)]
void polynomial(uint i: SV_DispatchThreadID, uniform float last_gain, StructuredBuffer<float> w,
                StructuredBuffer<float> x, StructuredBuffer<float> dy, RWStructuredBuffer<float> y,
                RWStructuredBuffer<float> dx, RWStructuredBuffer<Atomic<float>> dw)
{
    y[i] = w[0] + w[1] * x[i] + w[2] * x[i] * x[i];

    dx[i] = dy[i] * (w[1] + 2 * w[2] * x[i]);
    dw[0].add(dy[i]);
    dw[1].add(dy[i] * x[i]);
    dw[2].add(dy[i] * x[i] * x[i] * last_gain);
}
