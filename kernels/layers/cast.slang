// Casts to, from and between integers, with a thread to an element. A value that the integer cannot
// hold becomes the nearest that it can.
import "../team";

typealias IWhole = __BuiltinIntegerType;

uint indexOf(uint3 group, uint thread) { return groupIndex(group) * GROUP_SIZE + thread; }

I saturated<I : IWhole>(int64_t value)
{
    let isSigned = I(-1) < I(0);
    let most = int64_t(uint64_t.maxValue >> (64 - 8 * sizeof(I) + int(isSigned)));
    return I(clamp(value, isSigned ? -most - 1 : 0, most));
}

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void fromInteger<X : IWhole, Y : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform X* x, uniform Y* y, uniform uint count)
{
    let i = indexOf(group, thread);
    if (i < count)
        y[i] = Y.fromFloat(float(x[i].toInt64()));
}

// Drops the fraction. A NaN becomes 0.
[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void toInteger<X : IElement, Y : IWhole>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform X* x, uniform Y* y, uniform uint count)
{
    static const float BEYOND = 9223372036854775808.0; // 2^63
    let i = indexOf(group, thread);
    if (i >= count)
        return;
    let value = x[i].toFloat();
    let extreme = isnan(value) ? 0 : value > 0 ? int64_t.maxValue : int64_t.minValue;
    y[i] = saturated<Y>(abs(value) < BEYOND ? int64_t(value) : extreme);
}

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void betweenIntegers<X : IWhole, Y : IWhole>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform X* x, uniform Y* y, uniform uint count)
{
    let i = indexOf(group, thread);
    if (i < count)
        y[i] = saturated<Y>(x[i].toInt64());
}
