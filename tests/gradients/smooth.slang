// Right functions of floats. A line "// right: NAME [RANGE]" enters one in the corpus.

// right: cubic
[Differentiable] float cubic(float x) { return x * x * x - 2 * x + 1; }
// right: sigmoid
[Differentiable] float sigmoid(float x) { return 1 / (1 + exp(-x)); }
// right: gelu
[Differentiable] float gelu(float x) { return 0.5 * x * (1 + tanh(0.7978846 * (x + 0.044715 * x * x * x))); }
// right: mish -8:8
[Differentiable] float mish(float x) { return x * tanh(log(1 + exp(x))); }
// right: gaussian
[Differentiable] float gaussian(float x, float mean) { return exp(-8 * (x - mean) * (x - mean)); }
// right: ripple
[Differentiable] float ripple(float x) { return sin(50 * x) * cos(3 * x); }
// right: fineRipple
[Differentiable] float fineRipple(float x) { return x + 1e-3 * sin(400 * x); }
// right: steep
[Differentiable] float steep(float x) { return exp(10 * x); }
// right: saturating
[Differentiable] float saturating(float x) { return 1 - tanh(10 * x); }
// right: tiny
[Differentiable] float tiny(float x) { return 1e-12 * x * sin(x); }
// right: huge -1e6:1e6
[Differentiable] float huge(float x, float y) { return 1e12 * x * y + x; }
// right: faint
[Differentiable] float faint(float x, float y) { return x + 1e-3 * sin(y); }
// right: offset
[Differentiable] float offset(float x) { return (x * x + 1000) - 1000; }
// right: cancelling
[Differentiable] float cancelling(float x) { return exp(x) - 1 - x - 0.5 * x * x; }
// right: constant
[Differentiable] float constant(float x) { return sin(x) * sin(x) + cos(x) * cos(x); }
// right: angle
[Differentiable] float angle(float x) { return atan(x) - 0.5 * x; }
// right: hyperbolic
[Differentiable] float hyperbolic(float x) { return sinh(x) / (1 + cosh(x)); }
// right: throughHalf
[Differentiable] float throughHalf(float x) { return float(half(x) * half(x) * 0.3h + half(x)); }

// right: partlyHalf
[Differentiable] float partlyHalf(float x) { return x + float(sin(half(x))); }
