// A group of threads is GROUP_ROWS teams of THREADS each, and a team works on one row at a time.
// Nothing here depends on the size of a subgroup, which a driver may choose anew for each kernel.
module team;
__exported import summary;

public extern static const int THREADS = 32; // a power of two
public extern static const int GROUP_ROWS = 1;
public static const int GROUP_SIZE = THREADS * GROUP_ROWS;

// Where a dispatch needs more groups than x can count, it goes on in z.
public uint groupIndex(uint3 group) { return group.z * WorkgroupCount().x + group.x; }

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

groupshared float4 ofSubgroups[(GROUP_SIZE + 3) / 4]; // no device has fewer than 4 lanes

// Merges over the team, and gives the result to all its threads. The order is fixed, so the
// rounding is too. The whole group must call this together.
public S mergeTeam<S : ISummary>(S summary, uint thread)
{
    let lanes = WaveGetLaneCount();
    summary = mergeLanes(summary, min(THREADS, lanes));
    if (THREADS <= lanes)
        return summary;

    if (WaveIsFirstLane())
        ofSubgroups[thread / lanes] = reinterpret<float4>(summary);
    GroupMemoryBarrierWithGroupSync();

    let subgroups = THREADS / lanes;
    let readers = min(subgroups, lanes);
    let first = thread / THREADS * subgroups + WaveGetLaneIndex() % readers;
    summary = reinterpret<S>(ofSubgroups[first]);
    for (uint i = readers; i < subgroups; i += readers)
        summary = summary.merge(reinterpret<S>(ofSubgroups[first + i]));
    GroupMemoryBarrierWithGroupSync(); // the next call overwrites them
    return mergeLanes(summary, readers);
}

groupshared float ofThreads[WIDTH][GROUP_SIZE]; // in this order, neighbours use different banks

// Adds up the packs of the threads that have the same place in each team. Only the first team gets
// the sums. The whole group must call this together.
public Pack sumTeams(Pack pack, uint thread)
{
    if (GROUP_ROWS > 1)
    {
        [ForceUnroll] for (int i = 0; i < WIDTH; i++)
            ofThreads[i][thread] = pack[i];
        GroupMemoryBarrierWithGroupSync();
        if (thread < THREADS)
        {
            for (uint team = 1; team < GROUP_ROWS; team++)
                [ForceUnroll] for (int i = 0; i < WIDTH; i++)
                    pack[i] += ofThreads[i][team * THREADS + thread];
        }
        GroupMemoryBarrierWithGroupSync();
    }
    return pack;
}
