// y = formula(a, b, c, d), element by element.
import operands;
#define ATTRIBUTES
#include "formula.slangh"

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void main<A : IElement, B : IElement, C : IElement, D : IElement, Y : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform A* a, uniform B* b, uniform C* c, uniform D* d, uniform Y* y,
    uniform uint4 sizes, uniform uint count)
{
    let first = firstOf(group, thread);
    if (first >= count)
        return;
    Pack x[4] = { read(a, sizes[0], first, count), read(b, sizes[1], first, count),
                  read(c, sizes[2], first, count), read(d, sizes[3], first, count) };
    Pack result = 0.0;
    [ForceUnroll] for (int i = 0; i < WIDTH; i++)
        result[i] = applyFormula(float4(x[0][i], x[1][i], x[2][i], x[3][i]));
    write(y, first, result);
}
