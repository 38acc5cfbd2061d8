// The Adam optimizer, with decoupled weight decay: PyTorch's AdamW.
module adam;
import element;

// 1 - beta^n, by squaring. Working on the difference keeps the digits that pow loses near 1.
float biasCorrection(float beta, uint n)
{
    float correction = 0;
    for (float gap = 1 - beta; n > 0; n /= 2, gap *= 2 - gap)
    {
        if (n % 2 == 1)
            correction += gap * (1 - correction);
    }
    return correction;
}

public struct Adam
{
    public float learning_rate;
    public float beta1;
    public float beta2;
    public float epsilon;
    public float weight_decay;

    // Updates a weight's two moments, and returns its new value. The first step is number 1.
    public float update(float weight, float gradient, inout float m, inout float v, uint step)
    {
        m += (1 - beta1) * (gradient - m);
        v += (1 - beta2) * (gradient * gradient - v);
        let mean = m / biasCorrection(beta1, step);
        let deviation = sqrt(v / biasCorrection(beta2, step));
        return weight - learning_rate * (mean / (deviation + epsilon) + weight_decay * weight);
    }
}
