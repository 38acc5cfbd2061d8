// The kernels that have a thread for each parameter. The user's weights are f32 and unpadded:
// for each layer in turn, a matrix of [outputs][inputs] and then the biases.
import "../adam";
import "../element";
import batch;
import network;

static const int widths[] = { WIDTHS };

// Threads that share the sum of one parameter's gradient over the groups that made it.
extern static const int PARTS = 1;
static const int ACROSS = 32;  // parameters in a group

struct Parameter
{
    Layer layer;
    uint o, i;
    bool isBias;

    // Past the last parameter, the layer is past the last one.
    __init(uint index)
    {
        this = Parameter({ DEPTH + 1 }, 0, 0, false);
        [ForceUnroll] for (int l = 0; l <= DEPTH; l++)
        {
            let inputs = uint(widths[l]);
            let weights = inputs * widths[l + 1];
            if (index < weights)
                this = Parameter({ l }, index / inputs, index % inputs, false);
            else if (index < weights + widths[l + 1])
                this = Parameter({ l }, index - weights, 0, true);
            index -= weights + widths[l + 1];  // once it is found, this wraps around to a huge one
        }
    }

    __init(Layer layer, uint o, uint i, bool isBias)
    {
        this.layer = layer;
        this.o = o;
        this.i = i;
        this.isBias = isBias;
    }

    bool exists() { return layer.index <= DEPTH; }

    void write<T : IElement>(Model<T> model, float value)
    {
        if (isBias)
            model.biases[layer.bias(o)] = value;
        else
        {
            model.matrices[layer.byInputs(o, i)] = T.fromFloat(value);
            model.matrices[layer.byOutputs(o, i)] = T.fromFloat(value);
        }
    }

    // The loss is summed as if it were the gradient of one more parameter.
    uint sum() { return !exists() ? LOSS_SUM : isBias ? layer.biasSum(o) : layer.weightSum(o, i); }
}

groupshared float parts[PARTS][ACROSS];

// What every group of the gradient kernel has left.
struct Sums
{
    float* sums;
    uint groups;

    // Adds them in a fixed order. The result is whole in the threads of part 0.
    float total(Parameter parameter, uint2 thread)
    {
        let column = sums + parameter.sum();
        float sum = 0;
        for (uint group = thread.y; group < groups; group += PARTS)
            sum += column[group * SUMS];
        parts[thread.y][thread.x] = sum;
        GroupMemoryBarrierWithGroupSync();
        if (thread.y == 0)
            [ForceUnroll] for (int part = 1; part < PARTS; part++)
                sum += parts[part][thread.x];
        return sum;
    }
}

// `noise` is uniform from -1 to 1. Hidden layers get a variance of gain^2 / inputs, which keeps
// the activations' size from layer to layer; the rest is as in PyTorch's nn.Linear.
[shader("compute")]
[numthreads(ACROSS, 1, 1)]
void initialize(uint index : SV_DispatchThreadID, uniform float* weights, uniform float* noise, uniform float gain)
{
    let parameter = Parameter(index);
    if (!parameter.exists())
        return;
    let plain = parameter.isBias || parameter.layer.index == DEPTH;
    weights[index] = noise[index] * (plain ? 1 : gain * sqrt(3.0)) / sqrt(float(widths[parameter.layer.index]));
}

[shader("compute")]
[numthreads(ACROSS, 1, 1)]
void pad<T : IElement>(uint index : SV_DispatchThreadID, uniform float* weights, uniform Model<T> model)
{
    let parameter = Parameter(index);
    if (parameter.exists())
        parameter.write(model, weights[index]);
}

[shader("compute")]
[numthreads(ACROSS, PARTS, 1)]
void gather(
    uint2 index : SV_DispatchThreadID, uint2 thread : SV_GroupThreadID,
    uniform Sums from, uniform float* gradients, uniform float* loss, uniform uint count)
{
    let total = from.total(Parameter(index.x), thread);
    if (thread.y == 0 && index.x < count)
        gradients[index.x] = total;
    if (thread.y == 0 && index.x == count)
        *loss = total;
}

// The steps of one call of the training job.
struct Course
{
    uint* start;  // how many were taken before it
    uint steps;
    float final_learning_rate;
    float* loss;
    float* history;  // or null

    // Half a cosine from the first step's rate to the last one's.
    float learningRate(float initial, uint step)
    {
        let progress = float(step - *start) / max(steps - 1, 1);
        return initial + (final_learning_rate - initial) * (1 - cos(float.getPi() * progress)) / 2;
    }

    void record(float value, uint step)
    {
        *loss = value;
        if (history != nullptr)
            history[step - *start] = value;
    }
}

[shader("compute")]
[numthreads(ACROSS, PARTS, 1)]
void update<T : IElement>(
    uint2 index : SV_DispatchThreadID, uint2 thread : SV_GroupThreadID,
    uniform Sums from, uniform float* weights, uniform float* m, uniform float* v, uniform Model<T> model,
    uniform Clock clock, uniform Course course, uniform Adam optimizer, uniform uint count)
{
    let i = index.x;
    let step = clock.end(index.x + index.y == 0);
    let parameter = Parameter(i);
    let total = from.total(parameter, thread);
    if (thread.y == 0 && i < count)
    {
        var adam = optimizer;
        adam.learning_rate = course.learningRate(optimizer.learning_rate, step);
        float first = m[i], second = v[i];
        let weight = adam.update(weights[i], total, first, second, step + 1);
        weights[i] = weight;
        m[i] = first;
        v[i] = second;
        parameter.write(model, weight);
    }
    if (thread.y == 0 && i == count)
        course.record(total, step);
}
