// What happens to a sum on its way to C:
//
//     c = F(scale * b_scale * sum + bias) + residual
//
// With a gate there are two sums for each element, and F of the gate's multiplies the other.
module output;
__exported import matrix;
__exported import "../activation";

public extern struct F : IActivation = Identity;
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

// A scale and a bias for each column.
struct Affine
{
    Matrix<float, WHOLE> scales;
    Matrix<V, WHOLE> biases;

    __init(float* scales, V* biases, uint column, uint columns)
    {
        this.scales = { scales + column, 1, columns, 0 };
        this.biases = { biases + column, 1, columns, 0 };
    }

    float[COUNT] apply<int COUNT>(float scale, uint column, float sums[COUNT])
    {
        float factors[COUNT] = {}, terms[COUNT] = {};
        if (HAS_SCALES)
            factors = scales.read<C_ALIGNED, COUNT>(0, column);
        if (HAS_BIAS)
            terms = biases.read<C_ALIGNED, COUNT>(0, column);
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
            sums[i] = fma(sums[i], HAS_SCALES ? scale * factors[i] : scale, terms[i]);
        return sums;
    }
}

// One matrix of C, from some corner on. Its methods count columns in sums.
public struct Result<U : IElement>
{
    Matrix<U, WHOLE> matrix, residual;
    float scale;
    Affine linear, gate;

    public bool holds(uint row, uint column)
    {
        return matrix.holds(row, column / SUMS_PER_ELEMENT);
    }

    float[COUNT] finish<int COUNT>(uint row, uint column, float values[COUNT], float gates[COUNT])
    {
        values = linear.apply(scale, column, values);
        if (GATED)
            gates = gate.apply(scale, column, gates);
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
            values[i] = GATED ? F.apply(gates[i]) * values[i] : F.apply(values[i]);
        if (HAS_RESIDUAL)
        {
            let residuals = residual.read<C_ALIGNED, COUNT>(row, column);
            [ForceUnroll] for (int i = 0; i < COUNT; i++)
                values[i] += residuals[i];
        }
        return values;
    }

    public void store<int SUMS>(uint row, uint column, float sums[SUMS])
    {
        static const int COUNT = SUMS / SUMS_PER_ELEMENT;
        float values[COUNT], gates[COUNT];
        [ForceUnroll] for (int i = 0; i < COUNT; i++)
        {
            values[i] = sums[i * SUMS_PER_ELEMENT];
            gates[i] = sums[(i + 1) * SUMS_PER_ELEMENT - 1];
        }
        if (!PARTIAL)
            values = finish(row, column / SUMS_PER_ELEMENT, values, gates);
        matrix.write<C_ALIGNED, COUNT>(row, column / SUMS_PER_ELEMENT, values);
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
        result.linear = Affine(extras.b_scale, bias, column, rest.y);
        result.gate = Affine(extras.gate_scale, extras.gate_bias, column, rest.y);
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
