// The types in which the library's buffers hold numbers. Arithmetic is always in float.
module element;

public interface IElement
{
    float toFloat();
    static This fromFloat(float value);

    // A 32-bit word holds two 16-bit elements, or one float, which ignores `index` and `second`.
    static float unpack(uint word, int index);
    static uint pack(float first, float second);
}

public extension float : IElement
{
    public float toFloat() { return this; }
    public static float fromFloat(float value) { return value; }
    public static float unpack(uint word, int index) { return asfloat(word); }
    public static uint pack(float first, float second) { return asuint(first); }
}

public extension half : IElement
{
    public float toFloat() { return float(this); }
    public static half fromFloat(float value) { return half(value); }
    public static float unpack(uint word, int index) { return bit_cast<half2>(word)[index]; }

    public static uint pack(float first, float second)
    {
        return bit_cast<uint>(half2(float2(first, second)));
    }
}

// A bfloat16 is the upper half of a float. NVIDIA's own conversion truncates, so this rounds, to
// the nearest and ties to even.
uint nearestUpperHalf(float value)
{
    let bits = asuint(value);
    return isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

public extension BFloat16 : IElement
{
    public float toFloat() { return float(this); }

    public static BFloat16 fromFloat(float value)
    {
        return BFloat16(asfloat(nearestUpperHalf(value) << 16));
    }

    public static float unpack(uint word, int index)
    {
        return asfloat(index == 0 ? word << 16 : word & 0xffff0000);
    }

    public static uint pack(float first, float second)
    {
        return nearestUpperHalf(first) | nearestUpperHalf(second) << 16;
    }
}
