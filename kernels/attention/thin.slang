// Attention for very few queries, as in decoding, whose speed is that of memory. A group takes one
// query. Its teams take turns at the keys, each with a softmax of its own, and meet at the end.
// A thread has one packet of each row.
import formulas;
import "../team";

// The keys that a team has on their way from memory at once.
extern static const int AHEAD = 4;

groupshared Normalizer ofTeams[GROUP_ROWS];
groupshared float sumsOfTeams[GROUP_ROWS][SIZE];

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void main<T : IElement, U : IElement, M : IInteger, L : IInteger>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* q, uniform T* k, uniform T* v, uniform Padding<M, L> padding,
    uniform U* o, uniform float* lse, uniform Problem sizes)
{
    setProblem(sizes);
    static const int PACKET = Head<T>.PER_PACKET;
    static_assert(THREADS * PACKET >= SIZE, "a team must cover a row");
    let work = Work.byHead(group, HEADS, problem.queries);
    if (!work.exists())
        return;
    uint query = work.block, team = thread / THREADS, own = thread % THREADS;
    let inputs = Inputs<T, M>.find(q, k, v, padding, work.item, work.head);
    let range = inputs.keys.share(inputs.keys.end(query), work.split, GROUP_ROWS);
    let ofQuery = inputs.q.packet(query, own);

    var normalizer = Normalizer();
    float sums[PACKET] = {};
    [loop] for (uint first = range.x; first < range.y; first += AHEAD * GROUP_ROWS)
    {
        bool seen[AHEAD];
        uint4 keys[AHEAD], values[AHEAD];
        [ForceUnroll] for (int a = 0; a < AHEAD; a++)
        {
            let key = first + a * GROUP_ROWS + team;
            seen[a] = key < range.y && inputs.keys.kept(key);
            keys[a] = inputs.k.packet(seen[a] ? key : uint.maxValue, own);
            values[a] = inputs.v.packet(seen[a] ? key : uint.maxValue, own);
        }

        float scores[AHEAD], peak = hidden();
        [ForceUnroll] for (int a = 0; a < AHEAD; a++)
        {
            float part = 0;
            [ForceUnroll] for (int i = 0; i < PACKET; i++)
                part += Head<T>.unpack(ofQuery, i) * Head<T>.unpack(keys[a], i);
            let score = mergeTeam(Sum(part), thread).result() * (problem.scale * LOG2_E);
            scores[a] = seen[a] ? score : hidden();
            peak = max(peak, scores[a]);
        }
        let fade = normalizer.raise(peak);
        [ForceUnroll] for (int i = 0; i < PACKET; i++)
            sums[i] *= fade;
        [ForceUnroll] for (int a = 0; a < AHEAD; a++)
        {
            let weight = exp2(scores[a] + normalizer.shift);
            normalizer.total += weight;
            [ForceUnroll] for (int i = 0; i < PACKET; i++)
                sums[i] += weight * Head<T>.unpack(values[a], i);
        }
    }

    if (own == 0)
        ofTeams[team] = normalizer;
    [ForceUnroll] for (int i = 0; i < PACKET; i++)
        if (own * PACKET + i < SIZE)
            sumsOfTeams[team][own * PACKET + i] = sums[i];
    GroupMemoryBarrierWithGroupSync();

    let results = Results<U>(o, lse, work);
    for (uint column = thread; column < SIZE; column += GROUP_SIZE)
    {
        var all = Normalizer();
        [unroll] for (int t = 0; t < GROUP_ROWS; t++)
            all.shift = min(all.shift, ofTeams[t].shift);
        float sum = 0;
        [unroll] for (int t = 0; t < GROUP_ROWS; t++)
        {
            let fade = exp2(all.shift - ofTeams[t].shift);
            all.total += fade * ofTeams[t].total;
            sum += fade * sumsOfTeams[t][column];
        }
        results.o.store(query, column, sum * all.reciprocal());
        if (column == 0)
            results.storeLse(query, all);
    }
}
