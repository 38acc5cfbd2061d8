// Summaries of a set of numbers, such as their sum.
module summary;
__exported import pack;

// At most four floats that describe a set, and from which those of a union follow.
public interface ISummary
{
    static This empty();
    This merge(This other);
}

// A summary that is one number.
public interface IReduction : ISummary
{
    __init(Pack pack);
    float result();
}

public struct Sum : IReduction
{
    float total;

    public __init(float value) { total = value; }
    public __init(Pack pack) { total = pack.sum(); }
    public static Sum empty() { return Sum(0.0); }
    public Sum merge(Sum other) { return Sum(total + other.total); }
    public float result() { return total; }
}

// As in NumPy, a NaN wins. The built-in max leaves that undefined.
float greater(float a, float b) { return a > b || isnan(a) ? a : b; }

public struct Max : IReduction
{
    float peak;

    public __init(float value) { peak = value; }
    public __init(Pack pack) { peak = pack.fold((float a, float b) => greater(a, b)); }
    public static Max empty() { return Max(asfloat(0xff800000)); } // minus infinity
    public Max merge(Max other) { return Max(greater(peak, other.peak)); }
    public float result() { return peak; }
}

// The greatest element, and the sum of exp(x - peak): both from one pass over the row.
public struct Exponentials : ISummary
{
    public float peak;
    public float total;

    // The peak is never minus infinity, so that a masked element gives exp(-inf) and not a NaN.
    public static Exponentials empty() { return { float.minValue, 0 }; }

    public static Exponentials of(Pack x)
    {
        let peak = max(x.fold((float a, float b) => max(a, b)), empty().peak);
        return { peak, exp(x - peak).sum() };
    }

    public Exponentials merge(Exponentials other)
    {
        let high = peak >= other.peak ? this : other;
        let low = peak >= other.peak ? other : this;
        return { high.peak, high.total + low.total * exp(low.peak - high.peak) };
    }
}
