// Attention and its gradients as plain loops, for N columns of one row. They are the reference, and
// what a kernel falls back on, slowly, where a driver's matrices do not lie as it assumed.
module formulas;
__exported import operands;

float dot<T : IElement>(Head<T> a, uint i, Head<T> b, uint j)
{
    float sum = 0;
    [loop] for (uint column = 0; column < SIZE; column++)
        sum += a.element(i, column) * b.element(j, column);
    return sum;
}

// N neighbouring columns of a weighted sum of rows.
struct Mixture<int N>
{
    uint first;
    float sums[N];

    __init(uint column)
    {
        first = column;
        sums = {};
    }

    [mutating]
    void add<T : IElement>(float weight, Head<T> head, uint row)
    {
        for (int i = 0; i < N; i++)
            sums[i] += weight * head.element(row, first + i);
    }

    void store<U : IElement>(Head<U> head, uint row, float factor)
    {
        for (int i = 0; i < N; i++)
            head.store(row, first + i, sums[i] * factor);
    }
}

// What one query head reads.
public struct Inputs<T : IElement, M : IInteger>
{
    public Head<T> q, k, v;
    public Keys<M> keys;

    public static This find<L : IInteger>(
        T* q, T* k, T* v, Padding<M, L> padding, uint item, uint head)
    {
        let keys = padding.keys(item);
        let keyHead = head / sharers();
        return { problem.q(q, item, head), problem.k(k, item, keyHead, keys.count),
                 problem.v(v, item, keyHead, keys.count), keys };
    }

    bool sees(uint query, uint key) { return key < keys.end(query) && keys.kept(key); }
    float score(uint query, uint key) { return dot(q, query, k, key) * problem.scale * LOG2_E; }

    // Over the keys from range.x up to range.y.
    public void attend<int N, U : IElement>(
        uint query, uint column, uint2 range, Results<U> results)
    {
        var normalizer = Normalizer();
        [loop] for (uint key = range.x; key < range.y; key++)
            if (sees(query, key))
                normalizer.raise(score(query, key));
        var mixture = Mixture<N>(column);
        [loop] for (uint key = range.x; key < range.y; key++)
            if (sees(query, key))
            {
                let weight = exp2(score(query, key) + normalizer.shift);
                normalizer.total += weight;
                mixture.add(weight, v, key);
            }
        mixture.store(results.o, query, normalizer.reciprocal());
        if (column == 0)
            results.storeLse(query, normalizer);
    }
}

// What the backward pass needs to know of a query.
public struct Summary
{
    public float lse;      // as a power of two
    public float expected; // the gradient of its weights, averaged by them: o . do

    public float weight(float score) { return exp2(fma(score, problem.scale * LOG2_E, -lse)); }
}

// The arguments of the backward pass.
public struct Backward<T : IElement, M : IInteger, L : IInteger>
{
    public T *q, *k, *v, *dout;
    public Summary* summaries;
    public Padding<M, L> padding;

    public Inputs<T, M> inputs(uint item, uint head)
    {
        return Inputs<T, M>.find(q, k, v, padding, item, head);
    }

    // The weight that a query gives a key, and the gradient of their score.
    float2 pair(uint item, uint head, uint query, uint key)
    {
        let from = inputs(item, head);
        if (query >= problem.queries || !from.sees(query, key))
            return 0;
        let summary = summaries[problem.firstQuery(item, head) + query];
        let weight = summary.weight(dot(from.q, query, from.k, key));
        let dweight = dot(problem.o(dout, item, head), query, from.v, key);
        return float2(weight, weight * (dweight - summary.expected));
    }

    public void queryGradient<int N>(uint item, uint head, uint query, uint column, T* dq)
    {
        var mixture = Mixture<N>(column);
        [loop] for (uint key = 0; key < problem.keys; key++)
            mixture.add(pair(item, head, query, key).y, inputs(item, head).k, key);
        mixture.store(problem.q(dq, item, head), query, problem.scale);
    }

    // Either of `dk` and `dv` may be null.
    public void keyGradients<int N>(uint item, uint keyHead, uint key, uint column, T* dk, T* dv)
    {
        var ofKey = Mixture<N>(column);
        var ofValue = Mixture<N>(column);
        [loop] for (uint i = 0; i < sharers() * problem.queries; i++)
        {
            let head = keyHead * sharers() + i / problem.queries;
            let query = i % problem.queries;
            let both = pair(item, head, query, key);
            ofValue.add(both.x, problem.o(dout, item, head), query);
            ofKey.add(both.y, problem.q(q, item, head), query);
        }
        if (dk != nullptr)
            ofKey.store(problem.k(dk, item, keyHead, problem.keys), key, problem.scale);
        if (dv != nullptr)
            ofValue.store(problem.v(dv, item, keyHead, problem.keys), key, 1);
    }
}
