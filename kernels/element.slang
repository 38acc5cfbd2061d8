// The types in which the library's buffers hold numbers. Arithmetic is always in float.
module element;

public interface IElement
{
    float toFloat();
    static This fromFloat(float value);
}

public extension float : IElement
{
    public float toFloat() { return this; }
    public static float fromFloat(float value) { return value; }
}

public extension half : IElement
{
    public float toFloat() { return float(this); }
    public static half fromFloat(float value) { return half(value); }
}

public extension BFloat16 : IElement
{
    public float toFloat() { return float(this); }
    public static BFloat16 fromFloat(float value) { return BFloat16(value); }
}
