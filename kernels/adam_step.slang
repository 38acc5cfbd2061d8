// One step of Adam over a buffer of weights: `count`, then `update`.
import adam;
import element;

extern static const int THREADS = 256;

// The count lives on the device, so that every pass of a training loop has the same commands.
[shader("compute")]
[numthreads(1, 1, 1)]
void count(uniform uint* step)
{
    *step += 1;
}

// `rounded` is null, or gets the new weights in the type that the model computes with.
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void update<G : IElement, R : IElement>(
    uint thread : SV_DispatchThreadID,
    uniform float* weights, uniform G* gradients, uniform float* m, uniform float* v,
    uniform R* rounded, uniform uint* step, uniform Adam optimizer, uniform float gradient_scale,
    uniform uint length)
{
    for (uint i = thread; i < length; i += WorkgroupCount().x * THREADS)
    {
        let gradient = gradients[i].toFloat() * gradient_scale;
        float first = m[i], second = v[i];
        let weight = optimizer.update(weights[i], gradient, first, second, *step);
        weights[i] = weight;
        m[i] = first;
        v[i] = second;
        if (rounded != nullptr)
            rounded[i] = R.fromFloat(weight);
    }
}
