// An activation and its backward pass, with a fault in some elements of the gradient.
enum Curve { Squash, Hinge, Root };
enum Fault { None, Element, Lane, Tail, Swap, Opposite, NotANumber, Infinite, Unwritten };

float value(Curve curve, float x)
{
    return curve == Curve.Squash ? tanh(x) : curve == Curve.Hinge ? max(x, 0.1 * x) : sqrt(x);
}

float slope(Curve curve, float x)
{
    return curve == Curve.Squash  ? 1 - tanh(x) * tanh(x)
           : curve == Curve.Hinge ? (x > 0 ? 1 : 0.1)
                                  : 0.5 / sqrt(x);
}

[numthreads(64, 1, 1)]
void layer<T : __BuiltinFloatingPointType>(
    uint i: SV_DispatchThreadID, uniform uint n, uniform uint curve, uniform uint fault,
    uniform uint at, uniform float size, StructuredBuffer<T> x, StructuredBuffer<T> dy,
    RWStructuredBuffer<T> y, RWStructuredBuffer<T> dx)
{
    if (i >= n)
        return;
    y[i] = T(value(Curve(curve), x[i].toFloat()));
    let from = Fault(fault) == Fault.Swap && i / 2 == at / 2 ? i ^ 1 : i;
    var d = dy[from].toFloat() * slope(Curve(curve), x[from].toFloat());
    switch (Fault(fault))
    {
    case Fault.Element: d += i == at ? size : 0; break;
    case Fault.Lane: d *= i % 64 == at % 64 ? 1 + size : 1; break;
    case Fault.Tail: d = i + 4 > n && i + 1 < n ? 0 : d; break;
    case Fault.Opposite: d += i == at ? size : i == at + 1 ? -size : 0; break;
    case Fault.NotANumber: d = i == at ? asfloat(0x7fc00000) : d; break;
    case Fault.Infinite: d = i == at ? asfloat(0x7f800000) : d; break;
    case Fault.Unwritten: if (i == at) return; break;
    default: break;
    }
    dx[i] = T(d);
}
