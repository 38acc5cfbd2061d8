[Differentiable]
float3 shade(float3 colour, float gain, no_diff int power)
{
    return sin(colour) * gain * power;
}

[Differentiable]
T split<T : __BuiltinFloatingPointType>(T x, out T square, inout T total, out bool positive)
{
    square = x * x;
    total = total + x;
    positive = x > T(0);
    return -x;
}

struct Ray
{
    float3 origin;
    int steps;
};

Ray advance(Ray ray, float2x3 moves, bool second)
{
    return { ray.origin + moves[second ? 1 : 0], ray.steps + 1 };
}

float look_up(StructuredBuffer<float> table, uint index)
{
    return table[index];
}

void wrong_backward(inout DifferentialPair<float> x, float d)
{
    x = diffPair(x.p, d * x.p);
}

[Differentiable]
[BackwardDerivative(wrong_backward)]
float wrong(float x)
{
    return x * x;
}
