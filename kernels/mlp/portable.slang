// The method for every device: a thread takes a sample through the network in f32, and bwd_diff
// takes it back. A sample's values lie in memory, so the code is the same for any width and depth.
import "../activation";
import "../element";
import batch;
import loss;
import network;

// One sample's values: its inputs, and then each layer's outputs before and after the activation.
// To autodiff this is a pointer, whose derivative points to the loss's slopes by those values.
struct Units : IDifferentiablePtrType
{
    typealias Differential = Units;
    static const int COUNT = (INPUT_STRIPS + OUTPUT_STRIPS) * SIDE + 2 * DEPTH * HIDDEN;
    float* column;  // the samples of a tile lie side by side

    static Units of(float* scratch, uint tile, uint thread) { return { scratch + (tile * COUNT * ROWS + thread) }; }

    Units after(Layer layer) { return { column + (INPUT_STRIPS * SIDE + 2 * layer.index * HIDDEN) * ROWS }; }
    Units before(Layer layer) { return { layer.index == 0 ? column : after(layer).column - HIDDEN * ROWS }; }

    __subscript(uint i)->float
    {
        get { return column[i * ROWS]; }
        [nonmutating] set { column[i * ROWS] = newValue; }
    }

    void readInputs(float* x)
    {
        [loop] for (int i = 0; i < INPUT_STRIPS * SIDE; i++)
            this[i] = i < INPUTS ? x[min(i, INPUTS - 1)] : 0;
    }
}

// SIDE sums, which stay in registers.
struct Strip
{
    static const int QUADS = SIDE / 4;
    float4 quads[QUADS];

    static Strip load(float* from)
    {
        Strip strip;
        [ForceUnroll] for (int q = 0; q < QUADS; q++)
            strip.quads[q] = loadAligned<16>((float4*)from + q);
        return strip;
    }

    [mutating]
    void add(float scale, Strip other)
    {
        [ForceUnroll] for (int q = 0; q < QUADS; q++)
            quads[q] += scale * other.quads[q];
    }

    __subscript(int j)->float
    {
        get { return quads[j / 4][j % 4]; }
        set { quads[j / 4][j % 4] = newValue; }
    }
}

// Writes a strip of y: `start`, plus x times the strip's `rows` rows of weights.
void multiply(Units x, float* weights, uint rows, Strip start, Units y, uint strip)
{
    var sums = start;
    for (uint k = 0; k < rows; k++)
        sums.add(x[k], Strip.load(weights + k * SIDE));
    [ForceUnroll] for (int j = 0; j < SIDE; j++)
        y[strip + j] = sums[j];
}

// What this thread adds to its group's sums.
struct Tally
{
    float* sums;
    uint thread;
    bool fresh;  // in the first tile, the sums hold nothing yet

    void add(uint at, float value) { sums[at] = fresh ? value : sums[at] + value; }
}

static Tally tally;
groupshared float inputs[ROWS][ROWS + 1];  // the odd stride spreads a column over the memory's banks
groupshared Strip slopes[ROWS];

// Sums a strip of the gradient over the tile's samples. Here a thread has one input, not a sample.
void sumStrip(Layer layer, uint strip, uint input)
{
    Strip sums = {};
    [loop] for (int row = 0; row < ROWS; row++)
        sums.add(inputs[row][tally.thread], slopes[row]);
    if (input < layer.inputs())
        [ForceUnroll] for (int j = 0; j < SIDE; j++)
            tally.add(layer.weightSum(strip + j, input), sums[j]);
    if (input < SIDE)
    {
        float sum = 0;
        [loop] for (int row = 0; row < ROWS; row++)
            sum += slopes[row].quads[input / 4][input % 4];
        tally.add(layer.biasSum(strip + input), sum);
    }
}

// The threads of a group trade their samples' values through shared memory, a piece at a time.
void sumGradient(Layer layer, Units x, Units dy)
{
    for (uint first = 0; first < layer.inputs(); first += ROWS)
    {
        for (uint i = 0; i < min(ROWS, layer.inputs() - first); i++)
            inputs[tally.thread][i] = x[first + i];
        for (uint strip = 0; strip < layer.outputs(); strip += SIDE)
        {
            Strip own;
            [ForceUnroll] for (int j = 0; j < SIDE; j++)
                own[j] = dy[strip + j];
            slopes[tally.thread] = own;
            GroupMemoryBarrierWithGroupSync();
            sumStrip(layer, strip, first + tally.thread);
            GroupMemoryBarrierWithGroupSync();
        }
    }
}

// The three operations that a network is made of, each with its derivative.

[BackwardDerivative(linearBackward)]
void linear(Model<float> model, Layer layer, Units units)
{
    for (uint strip = 0; strip < layer.outputs(); strip += SIDE)
    {
        let weights = model.matrices + layer.byOutputs(strip, 0);
        let biases = Strip.load(model.biases + layer.bias(strip));
        multiply(units.before(layer), weights, layer.inputs(), biases, units.after(layer), strip);
    }
}

void linearBackward(Model<float> model, Layer layer, DifferentialPtrPair<Units> units)
{
    let dy = units.d.after(layer);
    sumGradient(layer, units.p.before(layer), dy);
    for (uint strip = 0; strip < layer.inputs() && layer.index > 0; strip += SIDE)
        multiply(dy, model.matrices + layer.byInputs(0, strip), layer.outputs(), {}, units.d.before(layer), strip);
}

[BackwardDerivative(activateBackward)]
void activate<F : IActivation>(Layer layer, Units units)
{
    [loop] for (int i = 0; i < HIDDEN; i++)
        units.before({ layer.index + 1 })[i] = F.apply(units.after(layer)[i]);
}

void activateBackward<F : IActivation>(Layer layer, DifferentialPtrPair<Units> units)
{
    [loop] for (int i = 0; i < HIDDEN; i++)
    {
        var z = diffPair(units.p.after(layer)[i]);
        bwd_diff(F.apply)(z, units.d.before({ layer.index + 1 })[i]);
        units.d.after(layer)[i] = z.d;
    }
}

float evaluate<L : ILoss>(Units units, float* targets, out Outputs dy)
{
    Outputs y, target;
    [loop] for (int o = 0; o < OUTPUTS; o++)
    {
        y[o] = units.after({ DEPTH })[o];
        target[o] = targets[o];
    }
    return L.evaluate(y, target, dy);
}

[BackwardDerivative(scoreBackward)]
float score<L : ILoss>(Units units, no_diff float* targets)
{
    Outputs unused;
    return evaluate<L>(units, targets, unused);
}

void scoreBackward<L : ILoss>(DifferentialPtrPair<Units> units, no_diff float* targets, float share)
{
    Outputs dy;
    evaluate<L>(units.p, targets, dy);
    [loop] for (int o = 0; o < OUTPUT_STRIPS * SIDE; o++)
        units.d.after({ DEPTH })[o] = o < OUTPUTS ? share * dy[min(o, OUTPUTS - 1)] : 0;
}

[Differentiable]
void forward<F : IActivation>(Model<float> model, Units units)
{
    [loop, MaxIters(DEPTH + 1)] for (int index = 0; index <= DEPTH; index++)
    {
        linear(model, { index }, units);
        if (index < DEPTH)
            activate<F>({ index }, units);
    }
}

[Differentiable]
float sampleLoss<F : IActivation, L : ILoss>(Model<float> model, Units units, no_diff float* targets)
{
    forward<F>(model, units);
    return score<L>(units, targets);
}

[shader("compute")]
[numthreads(ROWS, 1, 1)]
void gradient<F : IActivation, L : ILoss>(
    uint group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Model<float> model, uniform float* x, uniform float* y, uniform float* sums,
    uniform float* scratch, uniform Schedule schedule, uniform Clock clock)
{
    let batch = schedule.at(clock.begin(group + thread == 0));
    let units = DifferentialPtrPair<Units>(Units.of(scratch, 2 * group, thread), Units.of(scratch, 2 * group + 1, thread));
    tally = { sums + group * SUMS, thread, true };
    float loss = 0;
    for (uint top = group * ROWS; top < batch.rows || tally.fresh; top += WorkgroupCount().x * ROWS)
    {
        let sample = batch.sample(top + thread);
        let share = top + thread < batch.rows ? 1 / (float(batch.rows) * L.TERMS) : 0;
        units.p.readInputs(x + sample * INPUTS);
        // bwd_diff does not repeat what a function writes to memory, so the function runs first.
        loss += share * sampleLoss<F, L>(model, units.p, y + sample * OUTPUTS);
        bwd_diff(sampleLoss<F, L>)(model, units, y + sample * OUTPUTS, share);
        tally.fresh = false;
    }

    inputs[0][thread] = loss;
    GroupMemoryBarrierWithGroupSync();
    float total = 0;
    [loop] for (int row = 0; row < ROWS; row++)
        total += inputs[0][row];
    if (thread == 0)
        tally.sums[LOSS_SUM] = total;
}

[shader("compute")]
[numthreads(ROWS, 1, 1)]
void predict<F : IActivation, T : IElement>(
    uint group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Model<float> model, uniform float* x, uniform T* y, uniform float* scratch, uniform uint samples)
{
    let units = Units.of(scratch, group, thread);
    for (uint top = group * ROWS; top < samples; top += WorkgroupCount().x * ROWS)
    {
        let sample = Batch(samples).sample(top + thread);
        units.readInputs(x + sample * INPUTS);
        forward<F>(model, units);
        [loop] for (int o = 0; o < OUTPUTS; o++)
            if (top + thread < samples)
                (y + sample * OUTPUTS)[o] = T.fromFloat(units.after({ DEPTH })[o]);
    }
}
