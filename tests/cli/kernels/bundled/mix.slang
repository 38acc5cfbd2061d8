// One parameter of most kinds, since a bundle stores the layout of each.
enum Sign : int { Plus = 1, Minus = -1 }

struct Weights
{
    float2x2 turn;
    float offsets[2];
    Sign sign;
}

extern static const int GROUP;

[SpecializationConstant]
const float SCALE = 1;

ConstantBuffer<Weights> weights;
Texture2D<float> picture;

[numthreads(GROUP, 1, 1)]
void main(uint i: SV_DispatchThreadID, uniform uint n, uniform float2 *x, RWStructuredBuffer<float2> y)
{
    if (i < n)
        y[i] = SCALE * int(weights.sign) * mul(weights.turn, x[i]) + weights.offsets[i % 2] + picture[uint2(0, 0)];
}
