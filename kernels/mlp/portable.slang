// The method for every device: a thread takes a sample through the network in f32, and bwd_diff
// takes it back. Only the sums over samples, which the threads of a group make together, are
// written out by hand.
import "../activation";
import "../element";
import batch;
import loss;
import network;

// A thread's long arrays. As values, bwd_diff would copy them at every step, until a driver refused
// so much private memory. So it gets a reference, to the sums of the units or to the slopes by them.
static float memory[LEARNS ? 2 * BIASES : BIASES];
static float taken[INPUTS > WIDEST ? INPUTS : WIDEST]; // what the layer at hand takes

struct Units : IDifferentiablePtrType
{
    typealias Differential = Units;
    uint start;

    __subscript(Layer layer, int o) -> float
    {
        get { return memory[start + layer.bias(o)]; }
        [nonmutating] set { memory[start + layer.bias(o)] = newValue; }
    }
}

int inputsOf(Layer layer) { return layer.index == 0 ? INPUTS : WIDEST; }
int outputsOf(Layer layer) { return layer.index == DEPTH ? OUTPUTS : WIDEST; }

void takeInputs<F : IActivation>(Layer layer, float* x, Units units)
{
    [loop] for (int i = 0; i < inputsOf(layer); i++)
        taken[i] = layer.index == 0 ? x[i] : F.apply(units[Layer(layer.index - 1), i]);
}

// `count` numbers times a strip of a matrix, which has as many rows of SIDE.
float[SIDE] multiply<X : IFunc<float, int>>(X x, int count, float* strip)
{
    float sums[SIDE] = {};
    [loop] for (int k = 0; k < count; k++)
    {
        let factor = x(k);
        [ForceUnroll] for (int j = 0; j < SIDE; j++)
            sums[j] += factor * strip[k * SIDE + j];
    }
    return sums;
}

// What this thread adds to its group's sums.
struct Tally
{
    float* sums;
    uint thread;
    bool fresh;  // in the first tile, the sums hold nothing yet
    float loss;

    void add(uint at, float value) { sums[at] = fresh ? value : sums[at] + value; }
}

static Tally tally;
groupshared float inputs[ROWS][ROWS + 1];  // the odd stride spreads a column over the memory's banks
groupshared float slopes[ROWS][SIDE];

// Sums a strip of the gradient over the tile's samples. Here a thread has one input, not a sample.
void sumStrip(Layer layer, uint strip, uint input)
{
    float sums[SIDE] = {};
    [loop] for (int row = 0; row < ROWS; row++)
        [ForceUnroll] for (int j = 0; j < SIDE; j++)
            sums[j] += inputs[row][tally.thread] * slopes[row][j];
    if (input < layer.inputs())
        [ForceUnroll] for (int j = 0; j < SIDE; j++)
            tally.add(layer.weightSum(strip + j, input), sums[j]);
    if (input < SIDE)
    {
        float sum = 0;
        [loop] for (int row = 0; row < ROWS; row++)
            sum += slopes[row][input];
        tally.add(layer.biasSum(strip + input), sum);
    }
}

// Of the layer whose inputs have been taken.
void sumGradient(Layer layer, Units dy)
{
    [loop] for (int first = 0; first < inputsOf(layer); first += ROWS)
    {
        [loop] for (int i = first; i < first + ROWS; i++)
            inputs[tally.thread][i - first] = i < inputsOf(layer) ? taken[min(i, inputsOf(layer) - 1)] : 0;
        [loop] for (int strip = 0; strip < outputsOf(layer); strip += SIDE)
        {
            [loop] for (int j = 0; j < SIDE; j++)
                slopes[tally.thread][j] = strip + j < outputsOf(layer) ? dy[layer, strip + j] : 0;
            GroupMemoryBarrierWithGroupSync();
            sumStrip(layer, strip, first + tally.thread);
            GroupMemoryBarrierWithGroupSync();
        }
    }
}

// Makes a layer's units from those of the layer before, or from x.
[BackwardDerivative(linearBackward)]
void linear<F : IActivation>(Model<float> model, Layer layer, no_diff float* x, Units units)
{
    takeInputs<F>(layer, x, units);
    [loop] for (int o = 0; o < outputsOf(layer); o += SIDE)
    {
        let sums = multiply((int i) => taken[i], inputsOf(layer), model.matrices + layer.byOutputs(o, 0));
        [ForceUnroll] for (int j = 0; j < SIDE; j++)
            units[layer, o + j] = sums[j] + model.biases[layer.bias(o + j)];
    }
}

void linearBackward<F : IActivation>(Model<float> model, Layer layer, no_diff float* x, DifferentialPtrPair<Units> units)
{
    takeInputs<F>(layer, x, units.p);
    sumGradient(layer, units.d);
    if (layer.index == 0)
        return;
    let before = Layer(layer.index - 1);
    let dy = units.d;
    [loop] for (int i = 0; i < WIDEST; i += SIDE)
    {
        let sums = multiply((int o) => dy[layer, o], outputsOf(layer), model.matrices + layer.byInputs(0, i));
        [ForceUnroll] for (int j = 0; j < SIDE; j++)
        {
            var unit = diffPair(units.p[before, i + j]);
            bwd_diff(F.apply)(unit, sums[j]);
            dy[before, i + j] = unit.d;
        }
    }
}

[Differentiable]
void forward<F : IActivation>(Model<float> model, no_diff float* x, Units units)
{
    [ForceUnroll] for (int index = 0; index <= DEPTH; index++)
        linear<F>(model, { index }, x, units);
}

float evaluate<L : ILoss>(Units units, float* y, out Outputs dy)
{
    Outputs outputs, target;
    [loop] for (int o = 0; o < OUTPUTS; o++)
    {
        outputs[o] = units[Layer(DEPTH), o];
        target[o] = y[o];
    }
    return L.evaluate(outputs, target, dy);
}

[BackwardDerivative(scoreBackward)]
float score<L : ILoss>(Units units, no_diff float* y)
{
    Outputs unused;
    return evaluate<L>(units, y, unused);
}

// bwd_diff returns no value, so the loss is tallied on the way back.
void scoreBackward<L : ILoss>(DifferentialPtrPair<Units> units, no_diff float* y, float share)
{
    Outputs dy;
    tally.loss += share * evaluate<L>(units.p, y, dy);
    [loop] for (int o = 0; o < OUTPUTS; o++)
        units.d[Layer(DEPTH), o] = share * dy[o];
}

[Differentiable]
float sampleLoss<F : IActivation, L : ILoss>(Model<float> model, no_diff float* x, no_diff float* y, Units units)
{
    forward<F>(model, x, units);
    return score<L>(units, y);
}

[shader("compute")]
[numthreads(ROWS, 1, 1)]
void gradient<F : IActivation, L : ILoss>(
    uint group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Model<float> model, uniform float* x, uniform float* y, uniform float* sums,
    uniform Schedule schedule, uniform Clock clock)
{
    let batch = schedule.at(clock.begin(group + thread == 0));
    tally = { sums + group * SUMS, thread, true, 0 };
    [loop] for (uint first = group * ROWS; first < batch.rows || tally.fresh; first += WorkgroupCount().x * ROWS)
    {
        let sample = batch.sample(first + thread);
        let share = first + thread < batch.rows ? 1 / (float(batch.rows) * L.TERMS) : 0;
        let units = DifferentialPtrPair<Units>({ 0 }, { BIASES });
        forward<F>(model, x + sample * INPUTS, units.p); // bwd_diff leaves out what only fills memory
        bwd_diff(sampleLoss<F, L>)(model, x + sample * INPUTS, y + sample * OUTPUTS, units, share);
        tally.fresh = false;
    }

    inputs[0][thread] = tally.loss;
    GroupMemoryBarrierWithGroupSync();
    float loss = 0;
    [loop] for (int row = 0; row < ROWS; row++)
        loss += inputs[0][row];
    if (thread == 0)
        tally.sums[LOSS_SUM] = loss;
}

[shader("compute")]
[numthreads(ROWS, 1, 1)]
void predict<F : IActivation, T : IElement>(
    uint group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform Model<float> model, uniform float* x, uniform T* y, uniform uint samples)
{
    [loop] for (uint first = group * ROWS; first < samples; first += WorkgroupCount().x * ROWS)
    {
        let sample = Batch(samples).sample(first + thread);
        let units = Units(0);
        forward<F>(model, x + sample * INPUTS, units);
        [loop] for (int o = 0; o < OUTPUTS; o++)
            if (first + thread < samples)
                (y + sample * OUTPUTS)[o] = T.fromFloat(units[Layer(DEPTH), o]);
    }
}
