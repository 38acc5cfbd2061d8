import polynomial;

RWStructuredBuffer<float> values;

// Replaces each value by the cubic's value there.
[shader("compute")]
[numthreads(64, 1, 1)]
void evaluate(uint3 thread: SV_DispatchThreadID, uniform uint count, uniform float4 coefficients)
{
    if (thread.x < count)
    {
        values[thread.x] = horner(coefficients, values[thread.x]);
    }
}
