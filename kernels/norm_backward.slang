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

// Whether there are registers to spare for the weights, and for loading a row ahead.
extern static const bool PREFETCH = true;

// A team needs its whole row's two sums. Where a row has few tiles each team works them out, and
// the cache serves all but the first. Where it has many, `project` does so once, beforehand.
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

struct Inputs<T : IElement>
{
    T* x;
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

    __init(Row row, Inputs<T> inputs, Source<W> weight)
    {
        x = row.read(inputs.x);
        dy = row.read(inputs.dy);
        this.weight = weight;
        mean = CENTERED ? inputs.mean[row.index()] : 0;
        rstd = inputs.rstd[row.index()];
    }

    Terms<T, W> hold(Row row, uint tile)
    {
        var terms = this;
        terms.x = row.hold(x, tile);
        terms.dy = row.hold(dy, tile);
        return terms;
    }

    Pack n(Slot at) { return (x[at] - mean) * rstd; }
    Pack g(Slot at) { return WEIGHTED ? dy[at] * weight[at] : dy[at]; }
    Projections project(Slot at) { return { g(at).sum(), dot(g(at), n(at)) }; }

    Pack dx(Slot at, Projections sums, uint columns)
    {
        return (g(at) - sums.constant / columns - n(at) * (sums.normalized / columns)) * rstd;
    }
}

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void project<T : IElement, W : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Inputs<T> inputs, uniform W* weight, uniform Projections* projections,
    uniform uint rows, uniform uint columns)
{
    var row = Row(group, thread, rows, columns);
    if (!row.remains())
        return;
    let terms = Terms<T, W>(row, inputs, row.readVector(weight, false));
    let sums = row.reduce<Projections>((Slot at) => terms.project(at));
    if (row.leads())
        projections[row.index()] = sums;
}

void storeShare(float* share, uint thread, Slot at, Pack ofTeam)
{
    let ofGroup = sumTeams(ofTeam, thread);
    if (thread < THREADS && at.inside)
        Stored<float>.store(share + at.column, ofGroup);
}

// The groups in x take the rows in turns, and each writes a row of the shares. y is the tile.
[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void backward<T : IElement, W : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Inputs<T> inputs, uniform W* weight, uniform Projections* projections, uniform T* dx,
    uniform float* weight_shares, uniform float* bias_shares,
    uniform uint rows, uniform uint columns)
{
    var row = Row(group, thread, rows, columns);
    let tile = group.y % row.tileCount();
    let weights = row.readVector(weight, WEIGHTED && PREFETCH);

    Pack dweight[PACKS], dbias[PACKS];
    [ForceUnroll] for (int i = 0; i < PACKS; i++)
        dweight[i] = dbias[i] = 0.0;

    var ahead = Terms<T, W>(row, inputs, weights);
    for (; row.remains(); row = row.next())
    {
        let terms = PREFETCH ? ahead : Terms<T, W>(row, inputs, weights);
        if (PREFETCH && row.next().remains())
            ahead = Terms<T, W>(row.next(), inputs, weights);

        // The other tiles pass through first, since the team's own then stays in registers.
        let others = row.scan<Projections>(
            tile + 1, PROJECTED ? 0 : row.tileCount() - 1, (Slot at) => terms.project(at));
        let own = terms.hold(row, tile);
        let ours = row.scan<Projections>(tile, 1, (Slot at) => own.project(at));
        let sums = PROJECTED ? projections[row.index()] : row.merge(others.merge(ours));

        if (!row.exists())
            continue;
        [ForceUnroll] for (int i = 0; i < PACKS; i++)
        {
            let at = row.slot(tile, i);
            dweight[i] = dweight[i] + own.dy[at] * own.n(at);
            dbias[i] = dbias[i] + own.dy[at];
            row.store(dx, at, own.dx(at, sums, row.columns));
        }
    }

    let share = uint64_t(group.x) * row.columns;
    [ForceUnroll] for (int i = 0; i < PACKS; i++)
    {
        if (SUM_WEIGHT)
            storeShare(weight_shares + share, thread, row.slot(tile, i), dweight[i]);
        if (SUM_BIAS)
            storeShare(bias_shares + share, thread, row.slot(tile, i), dbias[i]);
    }
}

// Sums the shares: the weight's in the groups with y = 0, the bias's with y = 1. A group has
// THREADS columns, and its teams take the shares in turns, PACKS at a time. WIDTH is 1.
[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void gather<W : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform float* weight_shares, uniform float* bias_shares, uniform uint share_count,
    uniform W* dweight, uniform W* dbias, uniform uint columns)
{
    let shares = group.y == 0 ? weight_shares : bias_shares;
    let sums = group.y == 0 ? dweight : dbias;
    if (sums == nullptr)
        return;

    let column = groupIndex(group) * THREADS + thread % THREADS;
    let start = shares + min(column, columns - 1);
    float ofTeam = 0;
    for (uint first = thread / THREADS; first < share_count; first += PACKS * GROUP_ROWS)
    {
        [ForceUnroll] for (int i = 0; i < PACKS; i++)
        {
            let share = first + i * GROUP_ROWS;
            let value = start[uint64_t(min(share, share_count - 1)) * columns];
            ofTeam += share < share_count ? value : 0;
        }
    }
    let total = sumTeams(ofTeam, thread).sum();
    if (thread < THREADS && column < columns)
        sums[column] = W.fromFloat(total);
}
