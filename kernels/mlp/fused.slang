// The method for tensor cores: one kernel takes a tile of samples forward, through the loss and
// back, on cooperative matrices of f16 with sums in f32.
//
// Each subgroup owns a strip of SIDE units in every hidden layer. Their weights, their slopes and
// the sums of their gradients stay in its registers; only activations pass through shared memory.
import "../activation";
import "../element";
import loss;
import tile;
using namespace linalg;

groupshared float biases[BIASES];
groupshared half identity[SIDE * SIDE];
groupshared float losses[HIDDEN_STRIPS];

// The N blocks of weights that give one strip of a product. Unless they are RESIDENT, each use
// loads them again.
struct Weights<int N>
{
    half* first;
    uint stride;
    Right blocks[N];

    __init(half* first, uint width)
    {
        this.first = first;
        stride = width * SIDE;
        [ForceUnroll] for (int k = 0; k < N; k++)
            blocks[k] = load(k);
    }

    static This forward(Model<half> model, Layer layer, uint strip)
    {
        return This(model.matrices + layer.byInputs(strip * SIDE, 0), layer.outputs());
    }

    static This backward(Model<half> model, Layer layer, uint strip)
    {
        return This(model.matrices + layer.byOutputs(0, strip * SIDE), layer.inputs());
    }

    Right load(int k) { return Right.Load<BY_COLUMNS>(first, k * stride, SIDE); }

    // Every band of the sheet times these weights, added to `start`.
    Sum[BANDS] multiply(Sheet sheet, Sum start)
    {
        Sum sums[BANDS];
        [ForceUnroll] for (int band = 0; band < BANDS; band++)
            sums[band] = start;
        [ForceUnroll] for (int k = 0; k < N; k++)
        {
            let block = RESIDENT ? blocks[k] : load(k);
            [ForceUnroll] for (int band = 0; band < BANDS; band++)
                sums[band] = multiplyAdd(sheet.left(band, k), block, sums[band]);
        }
        return sums;
    }
}

// A stride of 0 repeats the row for every sample.
Sum bias(Layer layer, uint strip) { return Sum.Load<BY_ROWS>(biases, layer.bias(strip * SIDE), 0); }

// One subgroup's part in the forward pass.
struct Forward<F : IActivation>
{
    Model<half> model;
    uint strip;
    Weights<INPUT_STRIPS> first;
    Weights<HIDDEN_STRIPS> hidden[DEPTH];  // by layer, from 1
    Rounded slopes[DEPTH][BANDS];          // of the activation, kept for the way back

    __init(Model<half> model, uint thread)
    {
        this.model = model;
        strip = thread / LANES;
        first = Weights<INPUT_STRIPS>.forward(model, { 0 }, strip);
        [ForceUnroll] for (int layer = 1; layer < DEPTH; layer++)
            hidden[layer] = Weights<HIDDEN_STRIPS>.forward(model, { layer }, strip);
        for (uint i = thread; i < BIASES; i += THREADS)
            biases[i] = model.biases[i];
    }

    [mutating, ForceInline]
    void activate(int layer, Sum z[BANDS])
    {
        [ForceUnroll] for (int band = 0; band < BANDS; band++)
        {
            Sum values = z[band], derivatives = z[band];
            [ForceUnroll] for (int e = 0; e < SIDE * SIDE / LANES; e++)
            {
                var unit = diffPair(z[band][e]);
                bwd_diff(F.apply)(unit, 1.0);
                values[e] = F.apply(unit.p);
                derivatives[e] = unit.d;
            }
            Sheet.before(layer + 1).store(band, strip, Rounded(values));
            slopes[layer][band] = Rounded(derivatives);
        }
        GroupMemoryBarrierWithGroupSync();
    }

    [mutating, ForceInline]
    void hiddenLayers()
    {
        activate(0, first.multiply(Sheet.before(0), bias({ 0 }, strip)));
        [ForceUnroll] for (int layer = 1; layer < DEPTH; layer++)
            activate(layer, hidden[layer].multiply(Sheet.before(layer), bias({ layer }, strip)));
    }

    // The last layer is narrow, so the subgroups share it out by bands, not by strips.
    void lastLayer(uint band)
    {
        [ForceUnroll] for (int column = 0; column < OUTPUT_STRIPS; column++)
        {
            let weights = Weights<HIDDEN_STRIPS>.forward(model, { DEPTH }, column);
            var y = bias({ DEPTH }, column);
            [ForceUnroll] for (int k = 0; k < HIDDEN_STRIPS; k++)
                y = multiplyAdd(Sheet.before(DEPTH).left(band, k), weights.blocks[k], y);
            Sheet.outputs().store(band, column, y);
        }
    }
}

// Returns a sample's loss, and leaves its slopes. They are not yet divided by the batch's size,
// which would take them below the range of f16.
float score<L : ILoss>(uint row, bool counts)
{
    Outputs slopes;
    let loss = L.evaluate(Sheet.outputs().floats(row), Sheet.targets().floats(row), slopes);
    [ForceUnroll] for (int p = 0; p < SLOPE_PACKETS; p++)
    {
        half packet[8];
        [ForceUnroll] for (int i = 0; i < 8; i++)
            packet[i] = p * 8 + i < OUTPUTS ? half(slopes[min(p * 8 + i, OUTPUTS - 1)]) : 0.0h;
        memory[Sheet.slopes().packet(row, p)] = counts ? bit_cast<uint4>(packet) : uint4(0);
    }
    return counts ? loss : 0;
}

// The gradients of a subgroup's biases, a row for each layer. The product of a block with a row
// of ones is the sum of each of its columns.
struct BiasSums
{
    Sum blocks[BIAS_BLOCKS];

    __init()
    {
        [ForceUnroll] for (int b = 0; b < BIAS_BLOCKS; b++)
            blocks[b] = Sum(0.0);
    }

    [mutating, ForceInline]
    void add(int row, Right slopes)
    {
        let ones = Left.Load<BY_COLUMNS>(identity, row % SIDE * SIDE, 0);
        blocks[row / SIDE] = multiplyAdd(ones, slopes, blocks[row / SIDE]);
    }
}

// A subgroup's part in the gradient of a layer that has N strips of outputs: the weights that
// leave its own strip of inputs.
struct Backward<int N>
{
    Weights<N> weights;
    Sum sums[N];  // from strip (own + k) % N, so that the subgroup's own has a constant index

    __init(Model<half> model, int layer, uint strip)
    {
        weights = Weights<N>.backward(model, { layer }, strip);
        [ForceUnroll] for (int k = 0; k < N; k++)
            sums[k] = Sum(0.0);
    }

    [mutating, ForceInline]
    void pass(int layer, uint strip, Rounded slopes[BANDS], inout BiasSums biasSums)
    {
        let inputs = Sheet.before(layer);
        let after = Sheet.before(layer + 1);
        let gradients = weights.multiply(after, Sum(0.0));
        [ForceUnroll] for (int band = 0; band < BANDS; band++)
        {
            let own = inputs.transposed(band, strip);
            [ForceUnroll] for (int k = 0; k < N; k++)
            {
                let block = after.right(band, (strip + k) % N);
                sums[k] = multiplyAdd(own, block, sums[k]);
                if (k % HIDDEN_STRIPS == 0)
                    biasSums.add(layer + k / HIDDEN_STRIPS, block);
            }
        }
        GroupMemoryBarrierWithWaveSync();
        [ForceUnroll] for (int band = 0; band < BANDS; band++)
            inputs.store(band, strip, Rounded(gradients[band]) * slopes[band]);
        if (layer > 1)
            GroupMemoryBarrierWithGroupSync();
        else
            GroupMemoryBarrierWithWaveSync();  // the first layer reads only the subgroup's own strip
    }

    void store(float* to, Layer layer, uint strip, float scale)
    {
        [ForceUnroll] for (int k = 0; k < N; k++)
            (sums[k] * scale).Store<BY_COLUMNS>(to, layer.weightSum((strip + k) % N * SIDE, strip * SIDE), HIDDEN);
    }
}

// The same for the first layer, where it has the weights that enter its strip.
struct FirstBackward
{
    Sum sums[INPUT_STRIPS];

    __init()
    {
        [ForceUnroll] for (int k = 0; k < INPUT_STRIPS; k++)
            sums[k] = Sum(0.0);
    }

    [mutating, ForceInline]
    void pass(uint strip, inout BiasSums biasSums)
    {
        [ForceUnroll] for (int band = 0; band < BANDS; band++)
        {
            let own = Sheet.before(1).right(band, strip);
            biasSums.add(0, own);
            [ForceUnroll] for (int k = 0; k < INPUT_STRIPS; k++)
                sums[k] = multiplyAdd(Sheet.before(0).transposed(band, k), own, sums[k]);
        }
    }

    void store(float* to, uint strip, float scale)
    {
        let layer = Layer(0);
        [ForceUnroll] for (int k = 0; k < INPUT_STRIPS; k++)
            (sums[k] * scale).Store<BY_COLUMNS>(to, layer.weightSum(strip * SIDE, k * SIDE), layer.inputs());
    }
}

// The rows of x are padded to whole strips, and those of y to whole packets.
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void gradient<F : IActivation, L : ILoss>(
    uint group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Model<half> model, uniform half* x, uniform float* y, uniform float* sums,
    uniform Schedule schedule, uniform Clock clock)
{
    let batch = schedule.at(clock.begin(group + thread == 0));
    let strip = thread / LANES;
    let lane = thread % LANES;
    let advance = WorkgroupCount().x * ROWS;
    var nextX = Prefetch<INPUT_PACKETS>((uint4*)x, batch, group * ROWS, thread);
    var nextY = Prefetch<TARGET_PACKETS>((uint4*)y, batch, group * ROWS, thread);
    for (uint i = thread; i < SIDE * SIDE; i += THREADS)
        identity[i] = half(i / SIDE == i % SIDE);

    var forward = Forward<F>(model, thread);
    var first = FirstBackward();
    var last = Backward<OUTPUT_STRIPS>(model, DEPTH, strip);
    Backward<HIDDEN_STRIPS> hidden[DEPTH];
    [ForceUnroll] for (int layer = 1; layer < DEPTH; layer++)
        hidden[layer] = Backward<HIDDEN_STRIPS>(model, layer, strip);
    var biasSums = BiasSums();
    float loss = 0;

    [loop] for (uint top = group * ROWS; top < batch.rows; top += advance)
    {
        nextX.publish(Sheet.before(0), thread);
        nextY.publish(Sheet.targets(), thread);
        nextX = Prefetch<INPUT_PACKETS>((uint4*)x, batch, top + advance, thread);
        nextY = Prefetch<TARGET_PACKETS>((uint4*)y, batch, top + advance, thread);
        GroupMemoryBarrierWithGroupSync();

        forward.hiddenLayers();
        for (uint band = strip; band < BANDS; band += HIDDEN_STRIPS)
            forward.lastLayer(band);
        GroupMemoryBarrierWithWaveSync();  // outside the loops: lavapipe needs every subgroup to come here
        for (uint band = strip; band < BANDS; band += HIDDEN_STRIPS)
        {
            let row = band * SIDE + lane;
            if (lane < SIDE)
                loss += score<L>(row, top + row < batch.rows);
        }
        GroupMemoryBarrierWithGroupSync();

        last.pass(DEPTH, strip, forward.slopes[DEPTH - 1], biasSums);
        [ForceUnroll] for (int layer = DEPTH - 1; layer > 0; layer--)
            hidden[layer].pass(layer, strip, forward.slopes[layer - 1], biasSums);
        first.pass(strip, biasSums);
        GroupMemoryBarrierWithGroupSync();
    }

    let to = sums + group * SUMS;
    let scale = 1 / (float(batch.rows) * L.TERMS);
    first.store(to, strip, scale);
    [ForceUnroll] for (int layer = 1; layer < DEPTH; layer++)
        hidden[layer].store(to, { layer }, strip, scale);
    last.store(to, { DEPTH }, strip, scale);
    [ForceUnroll] for (int b = 0; b < BIAS_BLOCKS; b++)
        (biasSums.blocks[b] * scale).Store<BY_ROWS>(to, Layer(b * SIDE).biasSum(strip * SIDE), HIDDEN);

    loss = WaveActiveSum(loss);
    if (lane == 0)
        losses[strip] = loss;
    GroupMemoryBarrierWithGroupSync();
    if (thread == 0)
    {
        for (int other = 1; other < HIDDEN_STRIPS; other++)
            loss += losses[other];
        to[LOSS_SUM] = loss * scale;
    }
}

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void predict<F : IActivation, T : IElement>(
    uint group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Model<half> model, uniform half* x, uniform T* y, uniform uint samples)
{
    let batch = Batch(samples);
    let advance = WorkgroupCount().x * ROWS;
    var next = Prefetch<INPUT_PACKETS>((uint4*)x, batch, group * ROWS, thread);
    var forward = Forward<F>(model, thread);
    [loop] for (uint top = group * ROWS; top < samples; top += advance)
    {
        next.publish(Sheet.before(0), thread);
        next = Prefetch<INPUT_PACKETS>((uint4*)x, batch, top + advance, thread);
        GroupMemoryBarrierWithGroupSync();

        forward.hiddenLayers();
        for (uint band = forward.strip; band < BANDS; band += HIDDEN_STRIPS)
            forward.lastLayer(band);
        GroupMemoryBarrierWithGroupSync();

        for (uint i = thread; i < min(ROWS, samples - top) * OUTPUTS; i += THREADS)
        {
            let o = i % OUTPUTS;
            (y + uint64_t(top) * OUTPUTS)[i] = T.fromFloat(asfloat(memory[Sheet.outputs().packet(i / OUTPUTS, o / 4)][o % 4]));
        }
    }
}
