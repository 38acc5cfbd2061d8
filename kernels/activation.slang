// Activation functions, as types that a kernel is specialized with. Each is differentiable, and
// turns a NaN into a NaN.
module activation;

public interface IActivation
{
    [Differentiable]
    static float apply(float x);
}

// 1 / (1 + exp(-x)), from an exponential that cannot overflow: the derivative stays finite too.
[Differentiable]
float logistic(float x)
{
    let small = exp(x < 0 ? x : -x);
    return (x < 0 ? small : 1) / (1 + small);
}

public struct Identity : IActivation
{
    [Differentiable]
    public static float apply(float x) { return x; }
}

public struct Relu : IActivation
{
    [Differentiable]
    public static float apply(float x) { return x <= 0 ? 0 : x; }
}

public struct Sigmoid : IActivation
{
    [Differentiable]
    public static float apply(float x) { return logistic(x); }
}

// Some drivers make tanh from exponentials that overflow. Beyond 10 it rounds to 1 anyway.
public struct Tanh : IActivation
{
    [Differentiable]
    public static float apply(float x) { return x > 10 ? 1 : x < -10 ? -1 : tanh(x); }
}

public struct Silu : IActivation
{
    [Differentiable]
    public static float apply(float x) { return x * logistic(x); }
}

// x times the normal distribution function: PyTorch's default GELU.
public struct Gelu : IActivation
{
    [Differentiable]
    public static float apply(float x)
    {
        // The distribution's tail by Abramowitz and Stegun's 7.1.26, to within 1e-7.
        let z = (x < 0 ? -x : x) * sqrt(0.5);
        let t = 1 / (1 + 0.3275911 * z);
        let high = 1.421413741 + t * (-1.453152027 + t * 1.061405429);
        let tail = 0.5 * t * (0.254829592 + t * (-0.284496736 + t * high)) * exp(-z * z);
        return x * (x < 0 ? tail : 1 - tail);
    }
}

// The approximation of GELU that GPT-2 uses: PyTorch's approximate="tanh".
public struct GeluTanh : IActivation
{
    [Differentiable]
    public static float apply(float x)
    {
        return x * logistic(2 * sqrt(2 / float.getPi()) * (x + 0.044715 * x * x * x));
    }
}
