// Member functions, right and wrong.

struct Spring : IDifferentiable
{
    float stiffness, rest;
    no_diff float damping;

    // right: Spring.energy
    [Differentiable] float energy(float x) { return stiffness * (x - rest) * (x - rest) + damping * x; }
    // right: Spring.stretch
    [Differentiable] [mutating] void stretch(float by, out float force) { rest *= by; force = stiffness * rest; }
    // right: Spring.frozen
    [Differentiable] [NoDiffThis] float frozen(float x) { return stiffness * sin(x); }
    // right: Spring.scaled<float>
    [Differentiable] T scaled<T : IFloat>(T x) { return x * x * T(damping); }
    // right: Spring.onlyBackward
    [BackwardDerivative(onlyBackwardRule)] [NoDiffThis] float onlyBackward(float x) { return stiffness * x * x; }
    void onlyBackwardRule(inout DifferentialPair<float> x, float d) { x = diffPair(x.p, d * 2 * stiffness * x.p); }
    // wrong: Spring.restDetached
    [Differentiable] float restDetached(float x) { return stiffness * (x - detach(rest)); }
    // wrong: Spring.unstiff
    [BackwardDerivative(unstiffRule)] [NoDiffThis] float unstiff(float x) { return stiffness * x * x; }
    void unstiffRule(inout DifferentialPair<float> x, float d) { x = diffPair(x.p, d * 2 * x.p); }
};

// right: Spring.period
extension Spring { [Differentiable] float period(float mass) { return sqrt((1 + mass * mass) / (3 + stiffness)); } };

// right: Loss.squared
struct Loss { [Differentiable] float squared(float2 a, no_diff float2 b) { return dot(a - b, a - b); } };

// right: nets.Neuron<float,3>.fire
namespace nets
{
struct Neuron<T : __BuiltinFloatingPointType, let N : int>
{
    vector<T, N> weights;
    [Differentiable] [NoDiffThis] T fire(vector<T, N> x) { return tanh(dot(weights, x)); }
};
}
