// Right functions with every kind of signature.

struct Ray : IDifferentiable { float3 origin, direction; };
struct Body : IDifferentiable { Ray ray; float mass[2]; int steps; no_diff float drag; };
struct Settings { float gain; bool flip; };
enum Curve { Line, Square };

// right: unit
[Differentiable] float3 unit(float3 v) { return normalize(v); }
// right: bounce
[Differentiable] float3 bounce(float3 v, float3 n) { return reflect(v, normalize(n)) + cross(v, n); }
// right: volume
[Differentiable] float volume(float3x3 m) { return determinant(m); }
// right: product
[Differentiable] float2x2 product(float2x3 a, float3x2 b) { return mul(a, b); }
// right: softmax
[Differentiable]
float[3] softmax(float x[3])
{
    let sum = exp(x[0]) + exp(x[1]) + exp(x[2]);
    return { exp(x[0]) / sum, exp(x[1]) / sum, exp(x[2]) / sum };
}
// right: advance
[Differentiable] Ray advance(Ray ray, no_diff float t) { return { ray.origin + t * ray.direction, ray.direction }; }
// right: energy
[Differentiable] float energy(Body b) { return b.mass[0] * b.mass[1] * dot(b.ray.origin, b.ray.direction) * b.steps + b.drag * b.mass[0]; }
// right: polar
[Differentiable] void polar(float r, float a, out float x, out float y) { x = r * cos(a); y = r * sin(a); }
// right: swing
[Differentiable] float swing(inout float2 state, float dt) { state += dt * float2(state.y, -sin(state.x)); return state.x * state.y; }
// right: counted
[Differentiable] no_diff float counted(float x, out float y, no_diff out float z, no_diff inout int calls) { y = x * x * calls; z = 1; calls++; return 5; }
// right: configured
[Differentiable] float configured(float x, Settings s, Curve c) { return (s.flip ? -s.gain : s.gain) * (c == Curve.Square ? x * x : x); }
// right: iterate n=0:6
[Differentiable]
float iterate(float x, uint n)
{
    [MaxIters(6)]
    for (uint i = 0; i < n; i++)
        x = cos(x) + 0.1 * x;
    return x;
}
// right: norm<float,3>
[Differentiable] T norm<T : __BuiltinFloatingPointType, let N : int>(vector<T, N> v) { return sqrt(dot(v, v)); }
// right: shapes.Circle.area
namespace shapes { struct Circle { [Differentiable] static float area(float r) { return 3.14159 * r * r; } }; }
// right: distance(half2)
[Differentiable] half distance(half2 v) { return length(v); }
[Differentiable] float distance(float v) { return detach(v); }
// right: step
[Differentiable] float step(float x) { return x - 0.1 * sin(x); }
// right: onlyForward
[ForwardDifferentiable] float onlyForward(float x) { return x * exp(x); }
// right: onlyBackward
[BackwardDerivative(onlyBackwardRule)] float onlyBackward(float x) { return x * sin(x); }
void onlyBackwardRule(inout DifferentialPair<float> x, float d) { x = diffPair(x.p, d * (sin(x.p) + x.p * cos(x.p))); }
// right: customForward
[ForwardDerivative(customForwardRule)] float customForward(float x) { return log(1 + x * x); }
DifferentialPair<float> customForwardRule(DifferentialPair<float> x) { return diffPair(log(1 + x.p * x.p), x.d * 2 * x.p / (1 + x.p * x.p)); }
