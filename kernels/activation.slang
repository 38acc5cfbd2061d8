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
    let small = exp(select(x < 0, x, -x));
    return select(x < 0, small, 1) / (1 + small);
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
        // The distribution's tail beyond z, to within 1e-7, by a minimax fit of its logarithm. At 16
        // it is 0 already, and the powers of a far larger z would overflow.
        let z = min(abs(x), 16);
        let high = -1.9170609e-4 + z * (-1.612927e-4 + z * (3.3737564e-5 - z * 2.3349266e-6));
        let middle = -0.052533615 + z * (7.1268682e-3 + z * high);
        let tail = exp2(-1 + z * (-1.151106 + z * (-0.45919827 + z * middle)));
        let ramp = x / 2 + abs(x / 2); // max(x, 0), which would lose a NaN
        return ramp - z * tail;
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
