// Loss functions, as types that a kernel is specialized with. They are PyTorch's.
module loss;
import network;

public typealias Outputs = float[OUTPUTS];

public interface ILoss
{
    // A batch's loss is the sum over its samples, divided by their count and by this.
    static const int TERMS;

    // One sample's loss, and its derivative by each output.
    static float evaluate(Outputs y, Outputs target, out Outputs slopes);
}

// How wrong one output is.
public interface IError
{
    [Differentiable]
    static float of(float y, no_diff float target);
}

public struct Mean<E : IError> : ILoss
{
    public static const int TERMS = OUTPUTS;

    public static float term(float y, float target, out float slope)
    {
        var output = diffPair(y);
        bwd_diff(E.of)(output, target, 1.0);
        slope = output.d;
        return E.of(y, target);
    }

    public static float evaluate(Outputs y, Outputs target, out Outputs slopes)
    {
        float sum = 0;
        for (int o = 0; o < OUTPUTS; o++)
            sum += term(y[o], target[o], slopes[o]);
        return sum;
    }
}

public struct SquaredError : IError
{
    [Differentiable]
    public static float of(float y, no_diff float target) { return (y - target) * (y - target); }
}

public struct AbsoluteError : IError
{
    [Differentiable]
    public static float of(float y, no_diff float target) { return abs(y - target); }
}

// Squared up to 1, and absolute beyond.
public struct HuberError : IError
{
    [Differentiable]
    public static float of(float y, no_diff float target)
    {
        let error = abs(y - target);
        return error < 1 ? error * error / 2 : error - 0.5;
    }
}

// The cross entropy of sigmoid(y), from an exponential that cannot overflow.
public struct LogisticError : IError
{
    [Differentiable]
    public static float of(float y, no_diff float target)
    {
        return y < 0 ? log(1 + exp(y)) - y * target : log(1 + exp(-y)) + y * (1 - target);
    }
}

// The cross entropy of softmax(y), against the probability of each class.
public struct CrossEntropy : ILoss
{
    public static const int TERMS = 1;

    public static float evaluate(Outputs y, Outputs target, out Outputs slopes)
    {
        float peak = y[0], total = 0, mass = 0, sum = 0;
        for (int o = 1; o < OUTPUTS; o++)
            peak = max(peak, y[o]);
        for (int o = 0; o < OUTPUTS; o++)
        {
            total += exp(y[o] - peak);
            mass += target[o];
            sum += target[o] * (peak - y[o]);
        }
        for (int o = 0; o < OUTPUTS; o++)
            slopes[o] = mass / total * exp(y[o] - peak) - target[o];
        return sum + mass * log(total);
    }
}
