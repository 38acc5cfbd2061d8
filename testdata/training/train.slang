// Trains a 2-4-1 network by autodiff, with every buffer behind a pointer.
import layer;

struct Network
{
    Weights hidden, output;
}

[Differentiable]
float squaredError(Network* network, no_diff float3 sample)
{
    var hidden = dense<2, 4>(network.hidden, { sample.x, sample.y });
    [ForceUnroll]
    for (int i = 0; i < 4; i++)
        hidden[i] = tanh(hidden[i]);
    let error = dense<4, 1>(network.output, hidden)[0] - sample.z;
    return error * error;
}

[numthreads(32, 1, 1)]
void learn(uint i: SV_DispatchThreadID, uniform Network* network, uniform float3* samples,
           uniform uint count, uniform Atomic<float>* loss)
{
    if (i >= count)
        return;
    bwd_diff(squaredError)(network, samples[i], 1.0 / count);
    loss.add(squaredError(network, samples[i]) / count);
}

struct Moments
{
    float mean, square;
}

[numthreads(32, 1, 1)]
void adam(uint i: SV_DispatchThreadID, uniform float* weights, uniform float* gradients,
          uniform Moments* moments, uniform uint count, uniform float step, uniform float rate)
{
    if (i >= count)
        return;
    let g = gradients[i];
    Moments m = { lerp(g, moments[i].mean, 0.9), lerp(g * g, moments[i].square, 0.999) };
    moments[i] = m;
    weights[i] -= rate * (m.mean / (1 - pow(0.9, step))) / (sqrt(m.square / (1 - pow(0.999, step))) + 1e-8);
}
