// Summaries of a set of numbers, such as their sum, and how threads pool them.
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

S readLane<S : ISummary>(S summary, uint lane)
{
    return reinterpret<S>(WaveReadLaneAt(reinterpret<float4>(summary), lane));
}

// Merges over each aligned run of `lanes` lanes of the subgroup.
S mergeLanes<S : ISummary>(S summary, uint lanes)
{
    let lane = WaveGetLaneIndex();
    [unroll] for (uint distance = 1; distance < lanes; distance *= 2)
        summary = summary.merge(readLane(summary, lane ^ distance));
    return readLane(summary, lane & ~(lanes - 1)); // the lanes rounded differently: agree on one
}

static const int MAX_SUBGROUPS = 256; // 1024 threads in subgroups of 4
groupshared float4 subgroupSummaries[MAX_SUBGROUPS];

// Merges over each aligned run of `threads` threads of the group, a power of two, and gives the
// result to all of them. The order is fixed, so the rounding is too. The whole group must call it.
public S mergeThreads<S : ISummary>(S summary, uint thread, uint threads)
{
    let lanes = WaveGetLaneCount();
    summary = mergeLanes(summary, min(threads, lanes));
    if (threads <= lanes)
        return summary;

    if (WaveIsFirstLane())
        subgroupSummaries[thread / lanes] = reinterpret<float4>(summary);
    GroupMemoryBarrierWithGroupSync();

    let subgroups = threads / lanes;
    let readers = min(subgroups, lanes);
    let first = thread / threads * subgroups + WaveGetLaneIndex() % readers;
    summary = reinterpret<S>(subgroupSummaries[first]);
    for (uint i = readers; i < subgroups; i += readers)
        summary = summary.merge(reinterpret<S>(subgroupSummaries[first + i]));
    GroupMemoryBarrierWithGroupSync(); // the next call overwrites them
    return mergeLanes(summary, readers);
}
