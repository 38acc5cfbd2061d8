// The gradients of norm.slang. With n = (x - mean) * rstd and g = dy * weight:
//
//     dx      = rstd * (g - average(g) - n * average(g * n))     RMS norm lacks average(g)
//     dweight = the sum over the rows of dy * n
//     dbias   = the sum over the rows of dy
//
// In `backward` a team keeps one tile's columns through many rows, and their share of the last two
// sums in registers. `gather` adds the shares in a fixed order: there are no atomics.
import row;

extern static const bool CENTERED = true; // false for RMS norm
extern static const bool WEIGHTED = true;
extern static const bool SUM_WEIGHT = true; // whether dweight is wanted
extern static const bool SUM_BIAS = true;

// A team needs its whole row's two sums. Where a row has few tiles each team works them out, and the
// cache serves all but the first. Where it has many, `project` does so once, beforehand.
extern static const bool PROJECTED = false;

struct Projections : ISummary
{
    float constant;   // the sum of g
    float normalized; // the sum of g * n

    static Projections empty() { return { 0, 0 }; }

    Projections merge(Projections other)
    {
        return { CENTERED ? constant + other.constant : 0, normalized + other.normalized };
    }
}

struct Inputs<T : IElement, W : IElement>
{
    T* x;
    W* weight;
    float* mean;
    float* rstd;
    T* dy;
}

// The terms of the formulas, for one row.
struct Terms<T : IElement, W : IElement>
{
    Source<T> x, dy;
    Source<W> weight;
    float mean, rstd;

    __init(Inputs<T, W> inputs, Row row)
    {
        x = row.read(inputs.x);
        dy = row.read(inputs.dy);
        weight = Source<W>(inputs.weight);
        mean = CENTERED ? inputs.mean[row.index()] : 0;
        rstd = inputs.rstd[row.index()];
    }

    Pack n(Slot at) { return (x[at] - mean) * rstd; }
    Pack g(Slot at) { return WEIGHTED ? dy[at] * weight[at] : dy[at]; }
    Projections project(Slot at) { return { g(at).sum(), dot(g(at), n(at)) }; }

    Pack dx(Slot at, Projections sums)
    {
        return (g(at) - sums.constant / COLUMNS - n(at) * (sums.normalized / COLUMNS)) * rstd;
    }
}

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void project<T : IElement, W : IElement>(
    uint group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Inputs<T, W> inputs, uniform Projections* projections, uniform uint rows)
{
    for (var row = Row(group, thread, rows); row.remains(); row.advance())
    {
        let terms = Terms<T, W>(inputs, row);
        let sums = row.reduce<Projections>((Slot at) => terms.project(at));
        if (row.leads())
            projections[row.index()] = sums;
    }
}

// There is a group in y for each tile. The shares have a row for each team in x.
[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void backward<T : IElement, W : IElement>(
    uint2 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Inputs<T, W> inputs, uniform Projections* projections, uniform T* dx,
    uniform float* weight_shares, uniform float* bias_shares, uniform uint rows)
{
    let tile = group.y % tileCount();
    let team = Row(group.x, thread, rows);

    Pack dweight[PACKS], dbias[PACKS];
    [ForceUnroll] for (int i = 0; i < PACKS; i++)
        dweight[i] = dbias[i] = 0.0;

    for (var row = team; row.remains(); row.advance())
    {
        let terms = Terms<T, W>(inputs, row);
        let project = (Slot at) => terms.project(at);
        let sums = PROJECTED ? projections[row.index()]
                             : row.reduceTiles<Projections>(tile + 1, tileCount(), project);
        if (!row.exists())
            continue;
        [ForceUnroll] for (int i = 0; i < PACKS; i++)
        {
            let at = row.slot(tile, i);
            dweight[i] = dweight[i] + terms.dy[at] * terms.n(at);
            dbias[i] = dbias[i] + terms.dy[at];
            row.store(dx, at, terms.dx(at, sums));
        }
    }

    [ForceUnroll] for (int i = 0; i < PACKS; i++)
    {
        if (SUM_WEIGHT)
            team.store(weight_shares, team.slot(tile, i), dweight[i]);
        if (SUM_BIAS)
            team.store(bias_shares, team.slot(tile, i), dbias[i]);
    }
}

groupshared float transposed[GROUP_SIZE];

// Sums the shares: the weight's in the groups with y = 0, the bias's with y = 1. Here a team has a
// column, not a row.
[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void gather<W : IElement>(
    uint2 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform float* weight_shares, uniform float* bias_shares, uniform uint share_count,
    uniform W* dweight, uniform W* dbias)
{
    let shares = group.y == 0 ? weight_shares : bias_shares;
    let sums = group.y == 0 ? dweight : dbias;
    if (sums == nullptr)
        return;

    for (var column = Row(group.x, thread, COLUMNS); column.remains(); column.advance())
    {
        // Neighbouring threads read neighbouring columns, and hand their sums to those columns' teams.
        let team = thread % GROUP_ROWS;
        let member = thread / GROUP_ROWS;
        let start = shares + min(column.first + team, COLUMNS - 1);
        float sum = 0;
        for (uint share = member; share < share_count; share += THREADS)
            sum += start[uint64_t(share) * COLUMNS];
        transposed[team * THREADS + member] = sum;
        GroupMemoryBarrierWithGroupSync();

        let total = mergeTeam(Sum(transposed[thread]), thread);
        if (column.leads())
            sums[column.index()] = W.fromFloat(total.result());
        GroupMemoryBarrierWithGroupSync();
    }
}
