// One SPIR-V instruction, which Slang cannot differentiate: its derivative is given by hand.
[ForwardDerivative(rawSinhDerivative)]
float rawSinh(float x)
{
    return spirv_asm { result:$$float = OpExtInst glsl450 Sinh $x };
}

DifferentialPair<float> rawSinhDerivative(DifferentialPair<float> x)
{
    return diffPair(rawSinh(x.p), cosh(x.p) * x.d);
}

[ForwardDifferentiable]
float wave(float x)
{
    return x * rawSinh(2 * x);
}

[shader("compute")]
[numthreads(1, 1, 1)]
void forward(uint i: SV_DispatchThreadID, StructuredBuffer<float> x, RWStructuredBuffer<float> value,
             RWStructuredBuffer<float> slope)
{
    let result = fwd_diff(wave)(diffPair(x[i], 1.0));
    value[i] = result.p;
    slope[i] = result.d;
}

// The signed volume of the box that three vectors span.
[Differentiable]
float volume(float3 a, float3 b, no_diff float3 c)
{
    return dot(a, cross(b, c));
}

[shader("compute")]
[numthreads(1, 1, 1)]
void reverse(uniform float3 a, uniform float3 b, uniform float3 c, RWStructuredBuffer<float3> gradients)
{
    var da = diffPair(a);
    var db = diffPair(b);
    bwd_diff(volume)(da, db, c, 1.0);
    gradients[0] = da.d;
    gradients[1] = db.d;
}
