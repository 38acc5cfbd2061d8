// The gradients of formula(a, b, c, d) by its operands, from Slang's autodiff.
import operands;
#define ATTRIBUTES [Differentiable]
#include "formula.slangh"

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void main<A : IElement, B : IElement, C : IElement, D : IElement, Y : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform A* a, uniform B* b, uniform C* c, uniform D* d, uniform Y* dy,
    uniform A* da, uniform B* db, uniform C* dc, uniform D* dd,
    uniform uint4 sizes, uniform uint count)
{
    let first = firstOf(group, thread);
    if (first >= count)
        return;
    Pack x[4] = { read(a, sizes[0], first, count), read(b, sizes[1], first, count),
                  read(c, sizes[2], first, count), read(d, sizes[3], first, count) };
    let upstream = Stored<Y>(dy + first).widen(0);
    Pack dx[4] = x;
    [ForceUnroll] for (int i = 0; i < WIDTH; i++)
    {
        var pair = diffPair(float4(x[0][i], x[1][i], x[2][i], x[3][i]));
        bwd_diff(applyFormula)(pair, upstream[i]);
        [ForceUnroll] for (int j = 0; j < 4; j++)
            dx[j][i] = pair.d[j];
    }
    write(da, first, dx[0]);
    write(db, first, dx[1]);
    write(dc, first, dx[2]);
    write(dd, first, dx[3]);
}
