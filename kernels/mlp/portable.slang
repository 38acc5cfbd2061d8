// The method for every device: a thread takes a sample through the network in f32, and bwd_diff
// takes it back. Only the sums over samples, which the threads of a group make together, are
// written out by hand.
import "../activation";
import "../element";
import batch;
import loss;
import network;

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

// x times a matrix of `rows` rows that is cut into strips of SIDE columns.
float[N] multiply<int K, int N>(IArray<float> x, float* matrix, uint rows)
{
    float y[N];
    [loop] for (int strip = 0; strip < N; strip += SIDE)
    {
        float sums[SIDE] = {};
        [loop] for (int k = 0; k < K; k++)
            [ForceUnroll] for (int j = 0; j < SIDE; j++)
                sums[j] += x[k] * matrix[strip * rows + k * SIDE + j];
        let result = sums;
        [loop] for (int j = 0; j < min(SIDE, N - strip); j++)
            y[strip + j] = result[j];
    }
    return y;
}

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

float[OUT] affine<int IN, int OUT>(Model<float> model, Layer layer, IArray<float> x)
{
    var y = multiply<IN, OUT>(x, model.matrices + layer.byOutputs(0, 0), layer.inputs());
    [loop] for (int o = 0; o < OUT; o++)
        y[o] += model.biases[layer.bias(o)];
    return y;
}

void sumGradient<int IN, int OUT>(Layer layer, IArray<float> x, float dy[OUT])
{
    [loop] for (int first = 0; first < IN; first += ROWS)
    {
        [loop] for (int i = 0; i < ROWS; i++)
            inputs[tally.thread][i] = first + i < IN ? x[min(first + i, IN - 1)] : 0;
        [loop] for (int strip = 0; strip < OUT; strip += SIDE)
        {
            [loop] for (int j = 0; j < SIDE; j++)
                slopes[tally.thread][j] = strip + j < OUT ? dy[min(strip + j, OUT - 1)] : 0;
            GroupMemoryBarrierWithGroupSync();
            sumStrip(layer, strip, first + tally.thread);
            GroupMemoryBarrierWithGroupSync();
        }
    }
}

[BackwardDerivative(linearBackward), PreferCheckpoint]
float[OUT] linear<int IN, int OUT>(Model<float> model, Layer layer, float x[IN])
{
    return affine<IN, OUT>(model, layer, x);
}

void linearBackward<int IN, int OUT>(Model<float> model, Layer layer, inout DifferentialPair<float[IN]> x, float dy[OUT])
{
    sumGradient<IN, OUT>(layer, x.p, dy);
    x = diffPair(x.p, multiply<OUT, IN>(dy, model.matrices + layer.byInputs(0, 0), layer.outputs()));
}

typealias Hidden = float[WIDEST];

// A sample's inputs need no gradient, and stay in memory. As an array they would also crash Slang
// wherever they number as many as a hidden layer.
struct Inputs : IArray<float>
{
    float* row;

    int getCount() { return INPUTS; }
    __subscript(int i) -> float { get { return row[i]; } }
}

[BackwardDerivative(firstLinearBackward), PreferCheckpoint]
Hidden firstLinear(Model<float> model, Inputs x)
{
    return affine<INPUTS, WIDEST>(model, { 0 }, x);
}

void firstLinearBackward(Model<float> model, Inputs x, Hidden dy)
{
    sumGradient<INPUTS, WIDEST>(Layer(0), x, dy);
}

// Left to itself, bwd_diff would keep a copy of the array for each pass of this loop.
[BackwardDerivative(activateBackward), PreferCheckpoint]
Hidden activate<F : IActivation>(Hidden z)
{
    Hidden h;
    [loop] for (int i = 0; i < WIDEST; i++)
        h[i] = F.apply(z[i]);
    return h;
}

void activateBackward<F : IActivation>(inout DifferentialPair<Hidden> z, Hidden dh)
{
    Hidden dz;
    [loop] for (int i = 0; i < WIDEST; i++)
    {
        var unit = diffPair(z.p[i]);
        bwd_diff(F.apply)(unit, dh[i]);
        dz[i] = unit.d;
    }
    z = diffPair(z.p, dz);
}

[Differentiable]
Outputs forward<F : IActivation>(Model<float> model, Inputs x)
{
    var h = activate<F>(firstLinear(model, x));
    [ForceUnroll] for (int index = 1; index < DEPTH; index++)
        h = activate<F>(linear<WIDEST, WIDEST>(model, { index }, h));
    return linear<WIDEST, OUTPUTS>(model, { DEPTH }, h);
}

[BackwardDerivative(scoreBackward)]
float score<L : ILoss>(Outputs y, no_diff Outputs target)
{
    Outputs unused;
    return L.evaluate(y, target, unused);
}

// bwd_diff returns no value, so the loss is tallied on the way back.
void scoreBackward<L : ILoss>(inout DifferentialPair<Outputs> y, no_diff Outputs target, float share)
{
    Outputs dy;
    tally.loss += share * L.evaluate(y.p, target, dy);
    [loop] for (int o = 0; o < OUTPUTS; o++)
        dy[o] *= share;
    y = diffPair(y.p, dy);
}

[Differentiable]
float sampleLoss<F : IActivation, L : ILoss>(Model<float> model, Inputs x, no_diff Outputs target)
{
    return score<L>(forward<F>(model, x), target);
}

float[N] readRow<int N>(float* rows, uint64_t sample)
{
    float row[N];
    [loop] for (int i = 0; i < N; i++)
        row[i] = (rows + sample * N)[i];
    return row;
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
        bwd_diff(sampleLoss<F, L>)(model, Inputs(x + sample * INPUTS), readRow<OUTPUTS>(y, sample), share);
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
        let outputs = forward<F>(model, Inputs(x + sample * INPUTS));
        [loop] for (int o = 0; o < OUTPUTS; o++)
            if (first + thread < samples)
                (y + sample * OUTPUTS)[o] = T.fromFloat(outputs[o]);
    }
}
