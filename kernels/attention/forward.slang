// Attention by the method of FlashAttention-2. A group holds a block of queries, and takes the keys
// and values a tile at a time, with a running softmax: the scores never reach device memory.
#if COOPERATIVE
import cooperative;
#else
import plain;
#endif
import formulas;

// A row's peak may lag this far behind its greatest score, so that the sums seldom need scaling.
// Weights then reach 2^SLACK, which f16 still holds.
static const int SLACK = 8;

groupshared float penalties[TILE]; // of the tile's keys: 0, or minus infinity where masked

// Hides the scores of the keys, from `first` on, that their queries do not see.
void hide<M : IInteger>(inout Scores scores, Keys<M> keys, uint first, Place place)
{
    if (MASKED)
        [ForceUnroll] for (int c = 0; c < OWN_COLUMNS; c++)
            [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
                scores[r][c] += penalties[place.column(c)];
    if (first + TILE > keys.end(place.first))
        [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
        {
            let seen = int(keys.end(place.row(r)) - first);
            [ForceUnroll] for (int c = 0; c < OWN_COLUMNS; c++)
                scores[r][c] = int(place.column(c)) < seen ? scores[r][c] : hidden();
        }
}

// The running softmax of a thread's rows, and their weighted sums of values.
struct Attention<T : IOperand>
{
    Normalizer rows[OWN_ROWS]; // each total covers this thread's columns only
    Sums<T> sums;

    __init()
    {
        sums = Sums<T>();
        [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
            rows[r] = Normalizer();
    }

    // Takes in the tile of values that lies in shared memory.
    [mutating]
    void add(Scores scores, Place place)
    {
        let scale = problem.scale * LOG2_E;
        float peaks[OWN_ROWS];
        bool outgrown = false;
        [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
        {
            peaks[r] = scores[r][0];
            [ForceUnroll] for (int c = 1; c < OWN_COLUMNS; c++)
                peaks[r] = max(peaks[r], scores[r][c]);
            outgrown |= fma(peaks[r], scale, rows[r].shift) > SLACK;
        }
        if (inTeam(outgrown))
        {
            float fades[OWN_ROWS];
            [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
            {
                let peak = acrossLanes<SHARERS>(peaks[r], (float a, float b) => max(a, b));
                fades[r] = rows[r].raise(peak * scale);
            }
            sums.scale(fades, place);
        }

        Scores weights;
        [ForceUnroll] for (int c = 0; c < OWN_COLUMNS; c++)
            [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
            {
                weights[r][c] = exp2(fma(scores[r][c], scale, rows[r].shift));
                rows[r].total += weights[r][c];
            }
        sums.add(weights, SECOND, place);
    }

    void store<U : IElement>(Results<U> results, Place place)
    {
        float factors[OWN_ROWS];
        [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
        {
            var row = rows[r];
            row.total = acrossLanes<SHARERS>(row.total, (float a, float b) => a + b);
            factors[r] = row.reciprocal();
            if (place.leads())
                results.storeLse(place.row(r), row);
        }
        sums.store(results.o, factors, place);
    }
}

// Takes in the tile from `key` on, whose keys `next` holds, and leaves those of the tile before it
// there. The values travel while the scores are made, and the next keys while those are applied.
// `whole` promises that all the group's queries see all the tile's keys.
[ForceInline]
void takeTile<T : IOperand, M : IInteger>(
    inout Attention<T> attention, Held<T> queries, inout Stage next, Inputs<T, M> inputs,
    uint key, bool whole, uint thread, Place place)
{
    next.share(FIRST, thread);
    let values = Stage.fetch(inputs.v, key, thread, whole);
    let kept = !MASKED || thread >= TILE || inputs.keys.kept(key + thread);
    GroupMemoryBarrierWithGroupSync();
    var scores = queries.times(FIRST, place);

    values.share(SECOND, thread);
    if (MASKED && thread < TILE)
        penalties[thread] = kept ? 0 : hidden();
    next = Stage.fetch(inputs.k, max(key, TILE) - TILE, thread, whole);
    GroupMemoryBarrierWithGroupSync();
    if (!whole)
        hide(scores, inputs.keys, key, place);
    attention.add(scores, place);
}

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : IOperand, U : IElement, M : IInteger, L : IInteger>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* q, uniform T* k, uniform T* v, uniform Padding<M, L> padding,
    uniform U* o, uniform float* lse, uniform Problem sizes)
{
    setProblem(sizes);
    static_assert(TILE <= THREADS, "each key of a tile needs a thread");
    let blocks = blocksOf(problem.queries);
    let work = Work.longestFirst(group, HEADS, blocks);
    if (!work.exists())
        return;
    let first = (blocks - 1 - work.block) * GROUP_ROWS;
    let place = Place(first, thread);
    let inputs = Inputs<T, M>.find(q, k, v, padding, work.item, work.head);
    let range = inputs.keys.share(inputs.keys.end(first + GROUP_ROWS - 1), work.split, TILE);
    let results = Results<U>(o, lse, work);

    int key = int(range.x + (range.y - range.x + TILE - 1) / TILE * TILE) - TILE;
    var nextKeys = Stage.fetch(inputs.k, max(key, 0), thread);
    let queries = Held<T>(inputs.q, place);
    if (!layoutHolds<T>(thread))
    {
        for (uint i = thread; i < GROUP_ROWS * SIZE; i += THREADS)
            inputs.attend<1>(first + i / SIZE, i % SIZE, range, results);
        return;
    }

    // The tiles are taken from the last to the first, so those at an edge come first. For the rest
    // DIRECT gains from a loop without tests. [loop] keeps the driver from unrolling until it spills.
    var attention = Attention<T>();
    let edge = int(DIRECT && !MASKED ? max(inputs.keys.end(first) / TILE * TILE, range.x) : range.x);
    [loop] for (; key >= edge; key -= TILE)
        takeTile(attention, queries, nextKeys, inputs, key, false, thread, place);
    if (DIRECT && !MASKED)
        [loop] for (; key >= int(range.x); key -= TILE)
            takeTile(attention, queries, nextKeys, inputs, key, true, thread, place);
    attention.store(results, place);
}
