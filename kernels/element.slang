// The types in which the library's buffers hold numbers. Arithmetic is always in float.
module element;

// A type that kernels can read.
public interface IReadable
{
    float toFloat();
    uint toBits();

    // One of the elements that a 32-bit word holds.
    static float unpack(uint word, int index);
}

// A type that they can also write.
public interface IElement : IReadable
{
    static This fromFloat(float value);

    // A word of two 16-bit elements, or of one float, which ignores `second`.
    static uint pack(float first, float second);
}

public extension int8_t : IReadable
{
    public float toFloat() { return float(this); }
    public uint toBits() { return uint(this) & 0xff; }

    public static float unpack(uint word, int index)
    {
        return float(int(word << (24 - 8 * index)) >> 24);
    }
}

// For a result that must not pass for a right one.
public float notANumber() { return asfloat(0x7fc00000); }

public extension float : IElement
{
    public float toFloat() { return this; }
    public uint toBits() { return asuint(this); }
    public static float fromFloat(float value) { return value; }
    public static float unpack(uint word, int index) { return asfloat(word); }
    public static uint pack(float first, float second) { return asuint(first); }
}

public extension half : IElement
{
    public float toFloat() { return float(this); }
    public uint toBits() { return bit_cast<uint16_t>(this); }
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

// Only its bits are used, so that it serves on a device without the type.
public extension BFloat16 : IElement
{
    public float toFloat() { return unpack(toBits(), 0); }
    public uint toBits() { return bit_cast<uint16_t>(this); }

    public static BFloat16 fromFloat(float value)
    {
        return bit_cast<BFloat16>(uint16_t(nearestUpperHalf(value)));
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
