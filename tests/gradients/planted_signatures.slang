// Wrong derivatives of functions with several inputs and outputs, and wrong forward ones.

typealias Pair = DifferentialPair<float>;
typealias Pair3 = DifferentialPair<float3>;
typealias Pair22 = DifferentialPair<float2x2>;
struct Ray : IDifferentiable { float3 origin, direction; };

// wrong: detached
[Differentiable] float detached(float x, float gain) { return x * detach(gain); }
// wrong: halfDetached
[Differentiable] half halfDetached(half x) { return x * detach(x); }
// wrong: lostInHalf
[Differentiable] float lostInHalf(float x) { return float(detach(half(x) * half(x))); }
// wrong: throughBits
[Differentiable] float throughBits(float x) { return no_diff asfloat(asuint(x) & 0x7fffffff); }
// wrong: fieldDetached
[Differentiable] float fieldDetached(Ray r) { return dot(r.origin, float3(r.direction.xy, detach(r.direction.z))); }
// wrong: itemDetached
[Differentiable] float itemDetached(float x[4]) { return x[0] * x[1] + x[2] + detach(x[3]); }
// wrong: outDetached
[Differentiable] void outDetached(float a, out float s, out float c) { s = sin(a); c = detach(cos(a)); }
// wrong: stateDetached
[Differentiable] void stateDetached(inout float state, float x) { state = 0.9 * detach(state) + x; }
// wrong: slightlyDetached
[Differentiable] float slightlyDetached(float x, float y) { return x + 1e-3 * (0.99 * sin(y) + 0.01 * detach(sin(y))); }

// Autodiff squares the divisor, which overflows below -5.5, and the derivative there comes out 0.
// wrong: overflowing -8:8
[Differentiable] half overflowing(half x) { return 1.0h / (1.0h + exp(-x)); }

// wrong: swapped
[BackwardDerivative(swappedRule)] float swapped(float x, float y) { return x * y; }
void swappedRule(inout Pair x, inout Pair y, float d) { x = diffPair(x.p, d * x.p); y = diffPair(y.p, d * y.p); }
// wrong: unprojected
[BackwardDerivative(unprojectedRule)] float3 unprojected(float3 v) { return normalize(v); }
void unprojectedRule(inout Pair3 v, float3 d) { v = diffPair(v.p, d / length(v.p)); }
// wrong: untransposed
[BackwardDerivative(untransposedRule)] float2x2 untransposed(Settings s, float2x2 m) { return mul(s.m, m); }
void untransposedRule(Settings s, inout Pair22 m, float2x2 d) { m = diffPair(m.p, mul(s.m, d)); }
struct Settings { float2x2 m; };
// wrong: diagonalOnly
[BackwardDerivative(diagonalOnlyRule)] float3 diagonalOnly(float3 x) { return exp(x) / dot(exp(x), float3(1)); }
void diagonalOnlyRule(inout Pair3 x, float3 d) { x = diffPair(x.p, d * diagonalOnly(x.p) * (1 - diagonalOnly(x.p))); }
// wrong: oneBranch
[BackwardDerivative(oneBranchRule)] float oneBranch(float x, bool flip) { return flip ? -x : x; }
void oneBranchRule(inout Pair x, bool flip, float d) { x = diffPair(x.p, d); }

// wrong: forwardSlope
[ForwardDerivative(forwardSlopeRule)] float forwardSlope(float x) { return exp(x); }
Pair forwardSlopeRule(Pair x) { return diffPair(exp(x.p), 1.01 * exp(x.p) * x.d); }
// wrong: forwardValue
[ForwardDerivative(forwardValueRule)] float forwardValue(float x) { return cos(x); }
Pair forwardValueRule(Pair x) { return diffPair(sin(x.p), -sin(x.p) * x.d); }
// wrong: modesDiffer
[ForwardDerivative(modesDifferForward)] [BackwardDerivative(modesDifferBackward)]
half modesDiffer(half x) { return 10.0h + x * x; }
DifferentialPair<half> modesDifferForward(DifferentialPair<half> x) { return diffPair(modesDiffer(x.p), 2.0h * x.p * x.d); }
void modesDifferBackward(inout DifferentialPair<half> x, half d) { x = diffPair(x.p, 2.1h * x.p * d); }
