// What happens to a sum on its way to C:
//
//     c = F(scale * b_scale * sum + bias) + residual
//
// With a gate there are two sums for each element, and F of the gate's multiplies the other.
module output;
__exported import matrix;
__exported import "../activation";

public extern struct F : IActivation = Identity;
public extern static const bool COSTLY_F = false; // it takes more than a comparison
public extern struct V : IElement = float; // the type of a bias
public extern static const bool HAS_BIAS = false;
public extern static const bool HAS_SCALES = false;
public extern static const bool HAS_RESIDUAL = false;
// The kernels then multiply by twice as many columns, those of B and of the gate in turn.
public extern static const bool GATED = false;
// The sums are only partial, and go to C as they are.
public extern static const bool PARTIAL = false;
// Whether the batch has an outer axis.
public extern static const bool OUTER = false;

// The product is made of whole tiles and slices, so no access needs a test.
public extern static const bool WHOLE = false;
// Whether the rows of C, and all that is added to them, are whole, aligned packets.
public extern static const bool C_ALIGNED = false;

// The neighbouring sums that make one element of C.
public static const int SUMS_PER_ELEMENT = GATED && !PARTIAL ? 2 : 1;

// The arguments that few products have. The rest fill the 128 bytes of push constants that every
// device allows, and a kernel that needs none of these has no buffer for them.
public struct Extras<W>
{
    public W* gate;
    public V* gate_bias;
    public float* b_scale;
    public float* gate_scale;
    public uint64_t a_outer_stride, b_outer_stride, c_outer_stride;
    public uint inner_batch;
}

// A matrix's place along the batch's inner and outer axes.
public uint2 batchItem<W>(uint index, Extras<W> extras)
{
    return OUTER ? uint2(index % extras.inner_batch, index / extras.inner_batch) : uint2(index, 0);
}

// A scale and a bias for each of COUNT columns.
public struct Affine<int COUNT>
{
    public Run<float, COUNT> scales = {};
    public Run<V, COUNT> biases = {};

    float apply(int i, float scale, float sum)
    {
        return fma(sum, HAS_SCALES ? scale * scales[i] : scale, HAS_BIAS ? biases[i] : 0);
    }
}

// Where those of B or of the gate are.
struct Vectors
{
    Matrix<float, WHOLE> scales;
    Matrix<V, WHOLE> biases;

    __init(float* scales, V* biases, uint column, uint columns)
    {
        this.scales = { scales + column, 1, columns, 0 };
        this.biases = { biases + column, 1, columns, 0 };
    }

    Affine<COUNT> read<int COUNT>(uint column)
    {
        Affine<COUNT> affine = {};
        if (HAS_SCALES)
            affine.scales = scales.read<C_ALIGNED, COUNT>(0, column);
        if (HAS_BIAS)
            affine.biases = biases.read<C_ALIGNED, COUNT>(0, column);
        return affine;
    }
}

// All that COUNT neighbours in C need but their sums. A kernel fetches it early, to hide the wait.
public struct Terms<U : IElement, int COUNT>
{
    public uint row = 0, column = 0;
    public Affine<COUNT> linear = {}, gate = {};
    public Run<U, COUNT> residuals = {};
}

// One matrix of C, from some corner on. Its methods count columns in sums.
public struct Result<U : IElement>
{
    Matrix<U, WHOLE> matrix, residual;
    float scale;
    Vectors linear, gate;

    public bool holds(uint row, uint column)
    {
        return matrix.holds(row, column / SUMS_PER_ELEMENT);
    }

    public Terms<U, COUNT> fetch<int COUNT>(uint row, uint column)
    {
        Terms<U, COUNT> terms = {};
        terms.row = row;
        terms.column = column / SUMS_PER_ELEMENT;
        if (PARTIAL)
            return terms;
        terms.linear = linear.read<COUNT>(terms.column);
        if (GATED)
            terms.gate = gate.read<COUNT>(terms.column);
        if (HAS_RESIDUAL)
            terms.residuals = residual.read<C_ALIGNED, COUNT>(row, terms.column);
        return terms;
    }

    public void store<int COUNT, int SUMS>(Terms<U, COUNT> terms, float sums[SUMS])
    {
        float values[COUNT];
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
        {
            let sum = sums[i * SUMS_PER_ELEMENT];
            let gateSum = sums[(i + 1) * SUMS_PER_ELEMENT - 1];
            var value = terms.linear.apply(i, scale, sum);
            value = GATED ? F.apply(terms.gate.apply(i, scale, gateSum)) * value : F.apply(value);
            values[i] = PARTIAL ? sum : HAS_RESIDUAL ? value + terms.residuals[i] : value;
        }
        matrix.write<C_ALIGNED, COUNT>(terms.row, terms.column, values);
    }

    public void store<int SUMS>(uint row, uint column, float sums[SUMS])
    {
        store(fetch<SUMS / SUMS_PER_ELEMENT>(row, column), sums);
    }
}

// C as an argument. The residual lies in its buffer as C does in its own.
public struct Output<U : IElement>
{
    public Batch<U> c;
    public U* residual;
    public V* bias;
    public uint stride;
    public float scale;

    // The matrix of that index, from `corner` on. That and its `size` count sums.
    public Result<U> from<W>(uint index, uint2 corner, uint2 size, Extras<W> extras)
    {
        let column = corner.y / SUMS_PER_ELEMENT;
        let rest = uint2(size.x - corner.x, size.y / SUMS_PER_ELEMENT - column);
        let item = PARTIAL ? uint2(index, 0) : batchItem(index, extras);
        let start = c.start(item, extras.c_outer_stride) + (corner.x * stride + column);
        Result<U> result;
        result.matrix = { c.data + start, rest.x, rest.y, stride };
        result.residual = { residual + start, rest.x, rest.y, stride };
        result.scale = scale;
        result.linear = Vectors(extras.b_scale, bias, column, rest.y);
        result.gate = Vectors(extras.gate_scale, extras.gate_bias, column, rest.y);
        return result;
    }
}

// Reads the extras only in a kernel that has any.
public Extras<W> readExtras<W>(ConstantBuffer<Extras<W>> buffer)
{
    Extras<W> extras = {};
    if (GATED || HAS_SCALES || OUTER)
        extras = buffer;
    return extras;
}
