// The steps for a single token. Each has so little to do that the gap between two dispatches costs
// as much, so the norm and what follows a product are fused into it.
import vkml.activation;
import vkml.rope;
import vkml.row;

// The dot products of a vector with two rows of weights, and with itself.
struct Dots : ISummary
{
    float3 sums;

    static Dots empty() { return { 0 }; }
    Dots merge(Dots other) { return { sums + other.sums }; }
}

// rms_norm(x), times two rows of weights. The norm's factor can wait until the sums are made.
struct Normed<W : IElement>
{
    float* x;
    W* gain;
    float epsilon;

    float2 times(inout Row row, W* first, W* second)
    {
        let firsts = row.readVector(first, true);
        let seconds = row.readVector(second, true);
        let xs = row.readVector(x, true);
        let gains = row.readVector(gain, true);
        let sums = row.reduce<Dots>((Slot at) =>
        {
            let scaled = xs[at] * gains[at];
            let squares = dot(xs[at], xs[at]);
            return Dots(float3(dot(scaled, firsts[at]), dot(scaled, seconds[at]), squares));
        }).sums;
        return sums.xy * rsqrt(sums.z / row.columns + epsilon);
    }
}

void storePair<T : IElement>(T* first, uint apart, float2 pair)
{
    first[0] = T.fromFloat(pair.x);
    first[apart] = T.fromFloat(pair.y);
}

// Makes the token's query, and adds its key and value to the cache. A team makes two elements, half
// a head apart, which RoPE turns together.
[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void project<W : IElement, T : IElement, int SIZE>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex, uniform Normed<W> input,
    uniform W* q_proj, uniform W* k_proj, uniform W* v_proj,
    uniform T* q, uniform T* keys, uniform T* values, uniform int* length,
    uniform uint hidden, uniform uint key_width, uniform float theta)
{
    var row = Row(group, thread, hidden / 2 + key_width, hidden);
    let position = *length - 1;
    let pair = row.index() % (SIZE / 2);
    let element = (row.index() - pair) * 2 + pair; // among those of q, k and v in a row
    let isQuery = element < hidden;
    let isValue = element >= hidden + key_width;
    let at = isQuery ? element : (element - hidden) % key_width;

    let weights = (isQuery ? q_proj : isValue ? v_proj : k_proj) + at * hidden;
    let angle = isValue ? 0 : position * frequency(pair, SIZE, theta);
    let both = rotate(input.times(row, weights, weights + SIZE / 2 * hidden), angle);
    if (!row.leads())
        return;
    if (isQuery)
        storePair(q + at, SIZE / 2, both);
    else if (isValue)
        storePair(values + (position * key_width + at), SIZE / 2, both);
    else
        storePair(keys + (position * key_width + at), SIZE / 2, both);
}

// SwiGLU. A team makes one element.
[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void widen<W : IElement>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex, uniform Normed<W> input,
    uniform W* gate_proj, uniform W* up_proj, uniform float* wide,
    uniform uint hidden, uniform uint intermediate)
{
    var row = Row(group, thread, intermediate, hidden);
    let both = input.times(row, gate_proj + row.index() * hidden, up_proj + row.index() * hidden);
    if (row.leads())
        wide[row.index()] = Silu.apply(both.x) * both.y;
}

// Counts the token that was chosen, and notes whether the text has ended.
[shader("compute")]
[numthreads(1, 1, 1)]
void advance(uniform int* token, uniform int end_token, uniform int* length, uniform int* done)
{
    *length += 1;
    *done |= int(*token == end_token);
}
