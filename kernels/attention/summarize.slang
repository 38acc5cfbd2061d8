// The first step of the backward pass: a Summary of each query. A quad of threads shares a row.
import formulas;

static const int THREADS = 128, ROWS = THREADS / 4;

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* o, uniform T* dout, uniform float* lse, uniform Summary* summaries,
    uniform Problem sizes)
{
    setProblem(sizes);
    let work = Work.byHead(group, HEADS, (problem.queries + ROWS - 1) / ROWS);
    if (!work.exists())
        return;
    let query = work.block * ROWS + thread / 4;
    float sum = 0;
    for (uint index = thread % 4; index * Head<T>.PER_PACKET < SIZE; index += 4)
    {
        let a = problem.o(o, work.item, work.head).packet(query, index);
        let b = problem.o(dout, work.item, work.head).packet(query, index);
        [ForceUnroll] for (int i = 0; i < Head<T>.PER_PACKET; i++)
            sum += Head<T>.unpack(a, i) * Head<T>.unpack(b, i);
    }
    sum += WaveReadLaneAt(sum, WaveGetLaneIndex() ^ 1);
    sum += WaveReadLaneAt(sum, WaveGetLaneIndex() ^ 2);

    // A query that sees no key has an lse of minus infinity, which would turn its zeros into NaNs.
    let at = problem.firstQuery(work.item, work.head) + query;
    if (thread % 4 == 0 && query < problem.queries)
        summaries[at] = { lse[at] == hidden() ? 0 : lse[at] * LOG2_E, sum };
}
