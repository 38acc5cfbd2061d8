// The gradients of attention. With w the weights, made again from the scores and their `lse`:
//
//     dv = w' do        ds = w * (do v' - o . do)        dq = scale ds k        dk = scale ds' q
//
// One kernel holds queries and another keys, so that neither needs atomics, at the price of making
// w and ds twice.
#if COOPERATIVE
import cooperative;
#else
import plain;
#endif
import formulas;

// Where the sums for both do not fit the registers, dk and dv each take a dispatch.
extern static const bool WITH_DK = true;
extern static const bool WITH_DV = true;

float[OWN_ROWS] each(float value)
{
    float values[OWN_ROWS];
    [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
        values[r] = value;
    return values;
}

// Past the last query, q and do read as zeros, so any finite summary adds nothing.
Summary summaryOf(Summary* summaries, uint query)
{
    Summary none = { 0, 0 };
    return query < problem.queries ? summaries[query] : none;
}

groupshared bool kept[TILE];

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void ofQueries<T : IOperand, M : IInteger, L : IInteger>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Backward<T, M, L> given, uniform T* dq, uniform ConstantBuffer<Problem> sizes)
{
    setProblem(sizes);
    static_assert(TILE <= THREADS, "each key of a tile needs a thread");
    let blocks = blocksOf(problem.queries);
    let work = Work.longestFirst(group, HEADS, blocks);
    if (!work.exists())
        return;
    let first = (blocks - 1 - work.block) * GROUP_ROWS;
    if (!layoutHolds<T>(thread))
    {
        for (uint i = thread; i < GROUP_ROWS * SIZE; i += THREADS)
            given.queryGradient<1>(work.item, work.head, first + i / SIZE, i % SIZE, dq);
        return;
    }

    let place = Place(first, thread);
    let inputs = given.inputs(work.item, work.head);
    let queries = Held<T>(inputs.q, place);
    let douts = Held<T>(problem.o(given.dout, work.item, work.head), place);
    let summaries = given.summaries + problem.firstQuery(work.item, work.head);
    Summary rows[OWN_ROWS];
    [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
        rows[r] = summaryOf(summaries, place.row(r));

    var sums = Sums<T>();
    var nextValues = Stage.fetch(inputs.v, 0, thread);
    let seenByAll = inputs.keys.end(first);
    let end = inputs.keys.end(first + GROUP_ROWS - 1);
    [loop] for (uint key = 0; key < end; key += TILE)
    {
        nextValues.share(FIRST, thread);
        let keys = Stage.fetch(inputs.k, key, thread);
        GroupMemoryBarrierWithGroupSync();
        let dweights = douts.times(FIRST, place);

        keys.share(SECOND, thread);
        if (MASKED && thread < TILE)
            kept[thread] = inputs.keys.kept(key + thread);
        nextValues = Stage.fetch(inputs.v, key + TILE, thread);
        GroupMemoryBarrierWithGroupSync();
        var dscores = queries.times(SECOND, place);
        [ForceUnroll] for (int c = 0; c < OWN_COLUMNS; c++)
            [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
                dscores[r][c] = rows[r].weight(dscores[r][c]) * (dweights[r][c] - rows[r].expected);
        if (MASKED || key + TILE > seenByAll)
            [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
            {
                let seen = int(inputs.keys.end(place.row(r)) - key);
                [ForceUnroll] for (int c = 0; c < OWN_COLUMNS; c++)
                    if (int(place.column(c)) >= seen || MASKED && !kept[place.column(c)])
                        dscores[r][c] = 0;
            }
        sums.add(dscores, SECOND, place);
    }
    sums.store(problem.q(dq, work.item, work.head), each(problem.scale), place);
}

groupshared Summary columns[TILE];

// A thread's share of a tile of queries, on its way to shared memory.
struct Queries
{
    Stage q, dout;
    Summary summary;

    static Queries fetch<T : IElement, M : IInteger, L : IInteger>(
        Backward<T, M, L> given, uint item, uint head, uint first, uint thread)
    {
        let summaries = given.summaries + problem.firstQuery(item, head);
        return { Stage.fetch(problem.q(given.q, item, head), first, thread),
                 Stage.fetch(problem.o(given.dout, item, head), first, thread),
                 summaryOf(summaries, first + thread % TILE) };
    }

    void share(uint thread)
    {
        GroupMemoryBarrierWithGroupSync();
        q.share(FIRST, thread);
        dout.share(SECOND, thread);
        if (thread < TILE)
            columns[thread] = summary;
        GroupMemoryBarrierWithGroupSync();
    }
}

// Here scores are transposed: a row is a key, and a column a query.
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void ofKeys<T : IOperand, M : IInteger, L : IInteger>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Backward<T, M, L> given, uniform T* dk, uniform T* dv,
    uniform ConstantBuffer<Problem> sizes)
{
    setProblem(sizes);
    static_assert(TILE <= THREADS, "each query of a tile needs a thread");
    let work = Work.longestFirst(group, KEY_HEADS, blocksOf(problem.keys));
    if (!work.exists())
        return;
    let first = work.block * GROUP_ROWS;
    if (!layoutHolds<T>(thread))
    {
        for (uint i = thread; i < GROUP_ROWS * SIZE; i += THREADS)
            given.keyGradients<1>(work.item, work.head, first + i / SIZE, i % SIZE, dk, dv);
        return;
    }

    let place = Place(first, thread);
    let firstHead = work.head * sharers();
    let inputs = given.inputs(work.item, firstHead);
    let keys = Held<T>(inputs.k, place);
    let values = Held<T>(inputs.v, place);
    let padded = MASKED || first + GROUP_ROWS > inputs.keys.count;
    let start = inputs.keys.firstToSee(first);
    let seeAll = inputs.keys.firstToSee(first + GROUP_ROWS - 1);
    uint unseeing[OWN_ROWS]; // the queries before the first that sees each key
    [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
    {
        let key = place.row(r);
        unseeing[r] = inputs.keys.kept(key) ? inputs.keys.firstToSee(key) : int.maxValue;
    }

    var ofKey = Sums<T>();
    var ofValue = Sums<T>();
    [loop] for (uint head = firstHead; head < firstHead + sharers(); head++)
    {
        var next = Queries.fetch(given, work.item, head, start, thread);
        [loop] for (uint query = start; query < problem.queries; query += TILE)
        {
            next.share(thread);
            next = Queries.fetch(given, work.item, head, query + TILE, thread);
            var weights = keys.times(FIRST, place);
            if (padded || query < seeAll)
                [ForceUnroll] for (int c = 0; c < OWN_COLUMNS; c++)
                    [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
                        if (query + place.column(c) < unseeing[r])
                            weights[r][c] = hidden();
            [ForceUnroll] for (int c = 0; c < OWN_COLUMNS; c++)
                [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
                    weights[r][c] = columns[place.column(c)].weight(weights[r][c]);
            if (WITH_DV)
                ofValue.add(weights, SECOND, place);
            if (WITH_DK)
            {
                var dscores = values.times(SECOND, place);
                [ForceUnroll] for (int c = 0; c < OWN_COLUMNS; c++)
                {
                    let expected = columns[place.column(c)].expected;
                    [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
                        dscores[r][c] = weights[r][c] * (dscores[r][c] - expected);
                }
                ofKey.add(dscores, FIRST, place);
            }
        }
    }
    if (WITH_DK)
        ofKey.store(problem.k(dk, work.item, work.head, problem.keys), each(problem.scale), place);
    if (WITH_DV)
        ofValue.store(problem.v(dv, work.item, work.head, problem.keys), each(1), place);
}
