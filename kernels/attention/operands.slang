// What all the attention kernels share: the sizes, where a head lies, and which keys a query sees.
module operands;
__exported import "../element";

public extern static const int SIZE = 64; // of a head
// Whether the rows of every head are whole, aligned packets of 16 bytes.
public extern static const bool ALIGNED = true;
public extern static const bool CAUSAL = false;
public extern static const bool MASKED = false;

// Scores are kept in powers of two, for which a GPU has an instruction.
public static const float LOG2_E = 1.4426950409;
public float hidden() { return asfloat(0xff800000); } // the score of a key that is not seen

// One head, with a row for each token. Beyond its edges it reads as zeros, and takes no writes.
public struct Head<T : IElement>
{
    public static const int PER_WORD = 4 / sizeof(T), PER_PACKET = 4 * PER_WORD;

    public T* data;
    public uint rows, stride;

    T* at(uint row, uint column) { return data + (row * stride + column); }
    bool holds(uint row, uint column) { return row < rows && column < SIZE; }

    public float element(uint row, uint column)
    {
        return holds(row, column) ? at(row, column).toFloat() : 0;
    }

    public uint word(uint row, uint column)
    {
        if (!ALIGNED)
            return T.pack(element(row, column), element(row, column + PER_WORD - 1));
        return holds(row, column) ? *(uint*)at(row, column) : 0;
    }

    public uint4 packet(uint row, uint index)
    {
        let column = index * PER_PACKET;
        var bits = uint4(0);
        if (!ALIGNED)
            [ForceUnroll] for (int i = 0; i < 4; i++)
                bits[i] = word(row, column + i * PER_WORD);
        else if (holds(row, column))
            bits = loadAligned<16>((uint4*)at(row, column));
        return bits;
    }

    public static float unpack(uint4 packet, int i)
    {
        return T.unpack(packet[i / PER_WORD], i % PER_WORD);
    }

    public void store(uint row, uint column, float value)
    {
        if (holds(row, column))
            *at(row, column) = T.fromFloat(value);
    }

    // `column` must be even.
    public void store(uint row, uint column, float first, float second)
    {
        if (!ALIGNED || PER_WORD == 1)
        {
            store(row, column, first);
            store(row, column + 1, second);
        }
        else if (holds(row, column))
            *(uint*)at(row, column) = T.pack(first, second);
    }
}

// These seldom change, and spare divisions and registers. Only the driver compiles again for them.
[SpecializationConstant] public const uint HEADS = 1;
[SpecializationConstant] public const uint KEY_HEADS = 1;
[SpecializationConstant] public const uint SPLITS = 1;
[SpecializationConstant] const uint Q_STRIDE = 0; // the elements from one token to the next
[SpecializationConstant] const uint K_STRIDE = 0;
[SpecializationConstant] const uint V_STRIDE = 0;
[SpecializationConstant] const uint O_STRIDE = 0;

// The elements before a buffer's first head, and from one item and one head to the next. A gradient
// lies as its value does.
public typealias Strides = uint[3];

T* find<T>(T* data, Strides strides, uint item, uint head)
{
    return data + (strides[0] + item * strides[1] + head * strides[2]);
}

// Small enough to share 128 bytes of push constants with the forward pass's pointers.
public struct Problem
{
    public uint batch, queries, keys;
    public float scale;
    public uint mask_stride, lengths_stride;
    public Strides q_strides, k_strides, v_strides, o_strides;

    public Head<T> q<T : IElement>(T* data, uint item, uint head)
    {
        return { find(data, q_strides, item, head), queries, Q_STRIDE };
    }

    public Head<T> k<T : IElement>(T* data, uint item, uint head, uint count)
    {
        return { find(data, k_strides, item, head), count, K_STRIDE };
    }

    public Head<T> v<T : IElement>(T* data, uint item, uint head, uint count)
    {
        return { find(data, v_strides, item, head), count, V_STRIDE };
    }

    public Head<T> o<T : IElement>(T* data, uint item, uint head)
    {
        return { find(data, o_strides, item, head), queries, O_STRIDE };
    }

    // The place of a head's first query in a dense array of [batch, heads, splits, queries].
    public uint firstQuery(uint item, uint head, uint split = 0)
    {
        return ((item * HEADS + head) * SPLITS + split) * queries;
    }
}

public static Problem problem = {};
public void setProblem(Problem sizes) { problem = sizes; } // each kernel's first step

// How many query heads share a key head.
public uint sharers() { return HEADS / KEY_HEADS; }

// Groups are counted along x, and on in z.
public uint flatIndex(uint3 group) { return group.z * WorkgroupCount().x + group.x; }

// One group's work: a block of the rows of one head, and one split of the keys.
public struct Work
{
    public uint item, head, split, block;

    public __init(uint part, uint heads, uint block)
    {
        this.block = block;
        split = part % SPLITS;
        head = part / SPLITS % heads;
        item = part / SPLITS / heads;
    }

    // The groups of one head run together, and share its rows in the cache.
    public static Work byHead(uint3 group, uint heads, uint blocks)
    {
        return Work(flatIndex(group) / blocks, heads, flatIndex(group) % blocks);
    }

    // If causal, blocks differ in their work, so a band of heads starts all its longest ones first.
    public static Work longestFirst(uint3 group, uint heads, uint blocks)
    {
        static const uint BAND = 32;
        if (!CAUSAL)
            return byHead(group, heads, blocks);
        uint parts = problem.batch * heads * SPLITS, index = flatIndex(group);
        if (index >= parts * blocks)
            return Work(parts, heads, 0);
        let first = index / (BAND * blocks) * BAND;
        uint place = index - first * blocks, width = min(parts - first, BAND);
        return Work(first + place % width, heads, place / width);
    }

    // False for a group that only fills up the dispatch.
    public bool exists() { return item < problem.batch; }
}

// Where the results of a head go. Those of a split go to dense scratch, for `join` to merge.
public struct Results<U : IElement>
{
    public Head<U> o;
    float* lse; // may be null

    public __init(U* o, float* lse, Work work)
    {
        let first = problem.firstQuery(work.item, work.head, work.split);
        this.o = problem.o(o, work.item, work.head);
        if (SPLITS > 1)
            this.o = { o + uint64_t(first) * SIZE, problem.queries, SIZE };
        this.lse = lse == nullptr ? lse : lse + first;
    }

    public void storeLse(uint query, Normalizer normalizer)
    {
        if (lse != nullptr && query < problem.queries)
            lse[query] = normalizer.lse();
    }
}

// The running state of a softmax: the weights so far are exp2(score + shift), and add up to `total`.
// The shift is minus the peak score. Given the peak, NVIDIA's driver keeps both in registers.
public struct Normalizer
{
    public float shift;
    public float total;

    // The peak is never minus infinity, so that a hidden key gives exp2(-inf) and not a NaN.
    public __init()
    {
        shift = float.maxValue;
        total = 0;
    }

    // Lifts the peak to at least `score`, and returns the factor by which earlier weights fade.
    [mutating]
    public float raise(float score)
    {
        let before = shift;
        shift = min(shift, -score);
        let fade = exp2(shift - before);
        total *= fade;
        return fade;
    }

    // A query that sees no key gives zeros.
    public float reciprocal() { return total == 0 ? 0 : 1 / total; }
    public float lse() { return total == 0 ? hidden() : (log2(total) - shift) / LOG2_E; }
}

// The keys of one item of the batch.
public struct Keys<M : IInteger>
{
    public uint count;
    public M* mask;

    public bool kept(uint key) { return key < count && (!MASKED || mask[key] != M(0)); }

    // If causal, the last query sees every key, and each one before it sees a key fewer.
    int lead() { return int(count - problem.queries); }

    public uint end(uint query)
    {
        return CAUSAL ? clamp(int(query) + lead() + 1, 0, int(count)) : count;
    }

    public uint firstToSee(uint key) { return CAUSAL ? max(int(key) - lead(), 0) : 0; }

    // One split's share of the first `end` keys, in whole runs of `unit`: from x up to y.
    public static uint2 share(uint end, uint split, uint unit)
    {
        let length = (end + SPLITS * unit - 1) / (SPLITS * unit) * unit;
        return min(uint2(split, split + 1) * length, end);
    }
}

// The buffers that hide keys. Either may be null.
public struct Padding<M : IInteger, L : IInteger>
{
    M* mask;
    L* lengths;

    public Keys<M> keys(uint item)
    {
        int64_t count = problem.keys;
        if (lengths != nullptr)
            count = clamp(lengths[item * problem.lengths_stride].toInt64(), 0, count);
        return { uint(count), mask + uint64_t(item) * problem.mask_stride };
    }
}
