module layer;

// Weights whose reads are differentiable: each derivative is added to the weight's gradient.
public struct Weights
{
    public float* value;
    public Atomic<float>* gradient;

    [BackwardDerivative(addGradient)]
    public float get(int index)
    {
        return value[index];
    }

    public void addGradient(int index, float derivative)
    {
        gradient[index].add(derivative);
    }
}

// Each output has INPUTS weights and then a bias.
[Differentiable]
public float[OUTPUTS] dense<let INPUTS : int, let OUTPUTS : int>(Weights weights, float[INPUTS] x)
{
    float[OUTPUTS] y;
    [ForceUnroll]
    for (int o = 0; o < OUTPUTS; o++)
    {
        y[o] = weights.get(o * (INPUTS + 1) + INPUTS);
        [ForceUnroll]
        for (int i = 0; i < INPUTS; i++)
            y[o] += weights.get(o * (INPUTS + 1) + i) * x[i];
    }
    return y;
}
