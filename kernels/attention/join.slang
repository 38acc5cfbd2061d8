// Joins the results of the splits of the keys, each weighted by its share of the softmax's total.
// A thread makes one element.
import operands;

[shader("compute")]
[numthreads(64, 1, 1)]
void main<T : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform float* parts, uniform float* parts_lse, uniform T* o, uniform float* lse,
    uniform Problem sizes)
{
    setProblem(sizes);
    let index = flatIndex(group) * 64 + thread;
    uint row = index / SIZE, column = index % SIZE, query = row % problem.queries;
    uint head = row / problem.queries % HEADS, item = row / problem.queries / HEADS;
    if (item >= problem.batch)
        return;

    var all = Normalizer();
    float sum = 0;
    for (uint split = 0; split < SPLITS; split++)
    {
        let at = problem.firstQuery(item, head, split) + query;
        let score = parts_lse[at] * LOG2_E;
        let fade = all.raise(score);
        let weight = exp2(score + all.shift);
        all.total += weight;
        sum = sum * fade + weight * parts[at * SIZE + column];
    }
    problem.o(o, item, head).store(query, column, sum * all.reciprocal());
    if (column == 0 && lse != nullptr)
        lse[row] = all.lse();
}
