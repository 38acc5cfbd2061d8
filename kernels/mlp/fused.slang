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

// Blocks move to and from these, which must therefore be of packets: NVIDIA aligns an array of
// floats to 4 bytes only, and then moves the wrong ones.
groupshared float4 biases[BIASES / 4];
groupshared uint4 lastWeights[OUTPUT_STRIPS * SIDE * HIDDEN / 8];
groupshared uint4 identity[SIDE * STRIP_PACKETS];
groupshared float4 counting[SIDE / 4];
static const int OUTPUT_STRIDE = OUTPUT_STRIPS * SIDE / 4 + 1;
groupshared float4 outputs[ROWS * OUTPUT_STRIDE];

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
        var sums = repeat<BANDS>(start);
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
Sum bias(Layer layer, uint strip) { return Sum.Load<BY_ROWS>(biases, layer.bias(strip * SIDE) / 4, 0); }

// One subgroup's part in the forward pass through the hidden layers.
struct Forward<F : IActivation>
{
    uint strip;
    Weights<INPUT_STRIPS> first;
    Weights<HIDDEN_STRIPS> hidden[DEPTH];  // by layer, from 1
    Rounded slopes[DEPTH][BANDS];          // of the activation, kept for the way back

    // Also fills the group's shared copies of the parameters.
    __init(Model<half> model, uint thread)
    {
        strip = thread / LANES;
        first = Weights<INPUT_STRIPS>.forward(model, { 0 }, strip);
        [ForceUnroll] for (int layer = 1; layer < DEPTH; layer++)
            hidden[layer] = Weights<HIDDEN_STRIPS>.forward(model, { layer }, strip);
        for (uint i = thread; i < biases.getCount(); i += THREADS)
            biases[i] = ((float4*)model.biases)[i];
        for (uint i = thread; i < lastWeights.getCount(); i += THREADS)
            lastWeights[i] = loadAligned<16>((uint4*)(model.matrices + Layer(DEPTH).byInputs(0, 0)) + i);
    }

    [mutating, ForceInline]
    void activate(int layer, Sum z[BANDS])
    {
        [ForceUnroll] for (int band = 0; band < BANDS; band++)
        {
            Sum values = z[band], derivatives = z[band];
            [ForceUnroll] for (int e = 0; e < ELEMENTS; e++)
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
    void pass()
    {
        activate(0, first.multiply(Sheet.before(0), bias({ 0 }, strip)));
        [ForceUnroll] for (int layer = 1; layer < DEPTH; layer++)
            activate(layer, hidden[layer].multiply(Sheet.before(layer), bias({ layer }, strip)));
    }
}

// A block of the network's outputs. The last layer is narrow, so subgroups take turns at its blocks.
struct OutputBlock
{
    static const int COUNT = BANDS * OUTPUT_STRIPS;
    uint band, strip;
    Sum values;

    __init(uint index)
    {
        band = index / OUTPUT_STRIPS;
        strip = index % OUTPUT_STRIPS;
        values = bias({ DEPTH }, strip);
        [ForceUnroll] for (int k = 0; k < HIDDEN_STRIPS; k++)
        {
            let at = (k * OUTPUT_STRIPS + strip) * SIDE * STRIP_PACKETS;
            let weights = Right.Load<BY_COLUMNS>(lastWeights, at, STRIP_PACKETS);
            values = multiplyAdd(Sheet.before(DEPTH).left(band, k), weights, values);
        }
    }
}

void storeOutputs(uint thread)
{
    for (uint index = thread / LANES; index < OutputBlock.COUNT; index += HIDDEN_STRIPS)
    {
        let y = OutputBlock(index);
        y.values.Store<BY_ROWS>(outputs, y.band * SIDE * OUTPUT_STRIDE + y.strip * SIDE / 4, OUTPUT_STRIDE);
    }
    GroupMemoryBarrierWithGroupSync();
}

interface IFusedLoss : ILoss
{
    // Runs the last layer, and returns this thread's part of the loss of the tile's first `rows`.
    // The slopes that it leaves are not yet divided by the batch's size: f16 could not hold them.
    static float score(uint thread, uint rows);
}

// A loss that takes the outputs one by one never moves them out of their registers.
extension<E : IError> Mean<E> : IFusedLoss
{
    static float score(uint thread, uint rows)
    {
        float loss = 0;
        [ForceUnroll] for (int turn = 0; turn < OutputBlock.COUNT; turn += HIDDEN_STRIPS)
        {
            if (turn + thread / LANES >= OutputBlock.COUNT)
                continue;
            var y = OutputBlock(turn + thread / LANES);
            let targets = Sheet.targets().floats(y.band, y.strip);
            // The device chooses which elements a lane holds, so it is asked.
            let row = Sum.Load<BY_COLUMNS>(counting, 0, 0);
            let column = Sum.Load<BY_ROWS>(counting, 0, 0);
            [ForceUnroll] for (int e = 0; e < ELEMENTS; e++)
            {
                let counts = row[e] < float(int(rows - y.band * SIDE)) &&
                             (OUTPUTS % SIDE == 0 || column[e] < float(OUTPUTS - y.strip * SIDE));
                float slope;
                let error = term(y.values[e], targets[e], slope);
                loss += counts ? error : 0;
                y.values[e] = counts ? slope : 0;
            }
            Sheet.slopes().store(y.band, y.strip, Rounded(y.values));
        }
        return loss;
    }
}

// One that needs all of a sample's outputs gives each sample to a thread.
extension CrossEntropy : IFusedLoss
{
    static float score(uint thread, uint rows)
    {
        storeOutputs(thread);
        float loss = 0;
        for (uint row = thread; row < ROWS; row += THREADS)
        {
            Outputs y, targets, slopes;
            [ForceUnroll] for (int o = 0; o < OUTPUTS; o++)
            {
                y[o] = outputs[row * OUTPUT_STRIDE + o / 4][o % 4];
                targets[o] = asfloat(memory[Sheet.targets().packet(row, o / 4)][o % 4]);
            }
            let error = evaluate(y, targets, slopes);
            loss += row < rows ? error : 0;
            half rounded[SLOPE_PACKETS][8] = {};
            [ForceUnroll] for (int o = 0; o < OUTPUTS; o++)
                rounded[o / 8][o % 8] = half(row < rows ? slopes[o] : 0);
            [ForceUnroll] for (int p = 0; p < SLOPE_PACKETS; p++)
                memory[Sheet.slopes().packet(row, p)] = bit_cast<uint4>(rounded[p]);
        }
        return loss;
    }
}

// The gradients of a subgroup's biases, with a column for each layer. A block times a column of
// ones is the sum of each of its rows.
struct BiasSums
{
    Sum blocks[BIAS_BLOCKS];

    [mutating, ForceInline]
    void add(int column, Left slopes[BANDS])
    {
        let ones = Right.Load<BY_ROWS>(identity, column % SIDE * STRIP_PACKETS, 0);
        var all = slopes[0];
        [ForceUnroll] for (int band = 1; band < BANDS; band++)
            all = all + slopes[band];
        blocks[column / SIDE] = multiplyAdd(all, ones, blocks[column / SIDE]);
    }
}

// A subgroup's part in the backward pass through a layer that has N strips of outputs: the weights
// that leave its own strip of inputs.
struct Backward<int N>
{
    Weights<N> weights;
    Sum sums[N];  // for strip (own + k) % N, so that the subgroup's own has a constant index

    __init(Model<half> model, int layer, uint strip)
    {
        weights = Weights<N>.backward(model, { layer }, strip);
        sums = repeat<N>(Sum(0.0));
    }

    [mutating, ForceInline]
    void pass(int layer, uint strip, Rounded activationSlopes[BANDS], inout BiasSums biasSums)
    {
        let before = Sheet.before(layer);
        let after = Sheet.before(layer + 1);
        Right inputs[BANDS];
        [ForceUnroll] for (int band = 0; band < BANDS; band++)
            inputs[band] = before.right(band, strip);
        let gradients = weights.multiply(after, Sum(0.0));

        [ForceUnroll] for (int k = 0; k < N; k++)
        {
            Left slopes[BANDS];
            [ForceUnroll] for (int band = 0; band < BANDS; band++)
            {
                slopes[band] = after.transposed(band, (strip + k) % N);
                sums[k] = multiplyAdd(slopes[band], inputs[band], sums[k]);
            }
            if (k % HIDDEN_STRIPS == 0)
                biasSums.add(layer + k / HIDDEN_STRIPS, slopes);
        }

        GroupMemoryBarrierWithWaveSync();
        [ForceUnroll] for (int band = 0; band < BANDS; band++)
            before.store(band, strip, Rounded(gradients[band]) * activationSlopes[band]);
        if (layer > 1)
            GroupMemoryBarrierWithGroupSync();
        else
            GroupMemoryBarrierWithWaveSync();  // the first layer reads only the subgroup's own strip
    }

    void store(float* to, Layer layer, uint strip, float scale)
    {
        [ForceUnroll] for (int k = 0; k < N; k++)
            (sums[k] * scale).Store<BY_ROWS>(to, layer.weightSum((strip + k) % N * SIDE, strip * SIDE), HIDDEN);
    }
}

// The same for the first layer, where it has the weights that enter its strip.
struct FirstBackward
{
    Sum sums[INPUT_STRIPS];

    [mutating, ForceInline]
    void pass(uint strip, inout BiasSums biasSums)
    {
        Left slopes[BANDS];
        [ForceUnroll] for (int band = 0; band < BANDS; band++)
        {
            slopes[band] = Sheet.before(1).transposed(band, strip);
            [ForceUnroll] for (int k = 0; k < INPUT_STRIPS; k++)
                sums[k] = multiplyAdd(slopes[band], Sheet.before(0).right(band, k), sums[k]);
        }
        biasSums.add(0, slopes);
    }

    void store(float* to, uint strip, float scale)
    {
        let layer = Layer(0);
        [ForceUnroll] for (int k = 0; k < INPUT_STRIPS; k++)
            (sums[k] * scale).Store<BY_ROWS>(to, layer.weightSum(strip * SIDE, k * SIDE), layer.inputs());
    }
}

void fillConstants(uint thread)
{
    if (thread >= SIDE)
        return;
    if (thread % 4 == 0)
        counting[thread / 4] = thread + float4(0, 1, 2, 3);
    [ForceUnroll] for (int p = 0; p < STRIP_PACKETS; p++)
    {
        half packet[8];
        [ForceUnroll] for (int i = 0; i < 8; i++)
            packet[i] = half(p * 8 + i == thread);
        identity[thread * STRIP_PACKETS + p] = bit_cast<uint4>(packet);
    }
}

float sumOverGroup(float value, uint thread)
{
    let sum = WaveActiveSum(value);
    if (WaveIsFirstLane())
        losses[thread / LANES] = sum;
    GroupMemoryBarrierWithGroupSync();
    float total = 0;
    for (int strip = 0; strip < HIDDEN_STRIPS; strip++)
        total += losses[strip];
    return total;
}

// The rows of x are padded to whole strips, and those of y to whole packets.
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void gradient<F : IActivation, L : IFusedLoss>(
    uint group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Model<half> model, uniform half* x, uniform float* y, uniform float* sums,
    uniform Schedule schedule, uniform Clock clock)
{
    let batch = schedule.at(clock.begin(group + thread == 0));
    let strip = thread / LANES;
    let advance = WorkgroupCount().x * ROWS;
    var nextX = Prefetch<INPUT_PACKETS>((uint4*)x, batch, group * ROWS, thread);
    var nextY = Prefetch<TARGET_PACKETS>((uint4*)y, batch, group * ROWS, thread);
    fillConstants(thread);

    var forward = Forward<F>(model, thread);
    var last = Backward<OUTPUT_STRIPS>(model, DEPTH, strip);
    Backward<HIDDEN_STRIPS> hidden[DEPTH];  // by layer, from 1
    [ForceUnroll] for (int layer = 1; layer < DEPTH; layer++)
        hidden[layer] = Backward<HIDDEN_STRIPS>(model, layer, strip);
    var first = FirstBackward(repeat<INPUT_STRIPS>(Sum(0.0)));
    var biasSums = BiasSums(repeat<BIAS_BLOCKS>(Sum(0.0)));
    float loss = 0;

    // [loop] keeps the driver from unrolling this until its registers spill.
    [loop] for (uint top = group * ROWS; top < batch.rows; top += advance)
    {
        nextX.publish(Sheet.before(0), thread);
        nextY.publish(Sheet.targets(), thread);
        GroupMemoryBarrierWithGroupSync();

        forward.pass();
        loss += L.score(thread, batch.rows - top);
        GroupMemoryBarrierWithGroupSync();

        last.pass(DEPTH, strip, forward.slopes[DEPTH - 1], biasSums);
        // On an H100 the loads cost least here, and the barrier keeps the driver from moving them.
        nextX = Prefetch<INPUT_PACKETS>((uint4*)x, batch, top + advance, thread);
        nextY = Prefetch<TARGET_PACKETS>((uint4*)y, batch, top + advance, thread);
        GroupMemoryBarrierWithWaveSync();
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
        (biasSums.blocks[b] * scale).Store<BY_COLUMNS>(to, Layer(b * SIDE).biasSum(strip * SIDE), HIDDEN);
    loss = sumOverGroup(loss, thread);
    if (thread == 0)
        to[LOSS_SUM] = loss * scale;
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

        forward.pass();
        storeOutputs(thread);
        for (uint i = thread; i < min(ROWS, samples - top) * OUTPUTS; i += THREADS)
            (y + uint64_t(top) * OUTPUTS)[i] = T.fromFloat(outputs[i / OUTPUTS * OUTPUT_STRIDE + i % OUTPUTS / 4][i % OUTPUTS % 4]);
    }
}
